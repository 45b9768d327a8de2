find_package(doctest REQUIRED)

# Apart from the tests, since it must be the first to include doctest and a unity build would not see to that.
add_library(leapfit_test_main OBJECT main.cpp)
target_link_libraries(leapfit_test_main PUBLIC doctest::doctest)

file(GLOB test_sources CONFIGURE_DEPENDS test_*.cpp)
add_executable(leapfit_tests oracle.cpp problems.cpp ${test_sources})
target_include_directories(leapfit_tests PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src)
target_link_libraries(leapfit_tests PRIVATE leapfit::leapfit leapfit_test_main)
target_compile_definitions(leapfit_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
if(NOT MSVC)
  target_compile_options(leapfit_tests PRIVATE -Wall -Wextra)
endif()

# Each file is one test to CTest.
foreach(source IN LISTS test_sources)
  cmake_path(GET source STEM name)
  add_test(NAME ${name} COMMAND leapfit_tests --source-file=*${name}.cpp)
  set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "test cases: +0 ")
endforeach()
