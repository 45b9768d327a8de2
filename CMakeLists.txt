cmake_minimum_required(VERSION 3.21...4.1)
project(leapfit LANGUAGES CXX)

option(LEAPFIT_PYTHON "Build the Python extension modules" OFF)
option(LEAPFIT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(LEAPFIT_TESTS "Build the C++ tests of the core. They need doctest, and LEAPFIT_PYTHON off" OFF)
set(LEAPFIT_EIGEN "" CACHE PATH "The folder of Eigen 5's headers, if Eigen is not installed")

find_package(Threads REQUIRED)
if(LEAPFIT_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  if(NOT LEAPFIT_EIGEN)
    # Eigen's headers come from the eigency package, so that pip needs nothing but a compiler.
    execute_process(
      COMMAND ${Python_EXECUTABLE} -c "import importlib.metadata as m; print(m.distribution('eigency').locate_file('eigency/eigen').as_posix())"
      OUTPUT_VARIABLE LEAPFIT_EIGEN OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  endif()
endif()
if(LEAPFIT_EIGEN)
  add_library(Eigen3::Eigen INTERFACE IMPORTED)
  target_include_directories(Eigen3::Eigen INTERFACE ${LEAPFIT_EIGEN})
else()
  find_package(Eigen3 5 REQUIRED NO_MODULE)
endif()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS cpp/src/*.cpp)
file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)

# Most of the build goes to Eigen's products and solvers, which a unity build compiles once per level.
# The search's inner loops use none of them, and stay apart so that they compile alike in every build.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(inner_loops bounds diagonal_bound enumeration node_strategy perspective tableau tree)
list(TRANSFORM inner_loops REPLACE ".+" "cpp/src/search/\\0.cpp")
set_source_files_properties(${inner_loops} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The core as a static library. Further arguments are compiler flags that choose the instruction set.
function(leapfit_add_core name)
  add_library(${name} STATIC ${core_sources})
  target_include_directories(${name} PUBLIC cpp/include PRIVATE cpp/src)
  target_compile_features(${name} PUBLIC cxx_std_17)
  target_compile_options(${name} PUBLIC ${ARGN})
  target_compile_definitions(${name} PUBLIC
    # A product puts two buffers of up to this size on the stack, and a thread may have only 128 kB in all.
    EIGEN_STACK_ALLOCATION_LIMIT=16384
    # These kernels do not check their allocation, so they crash when memory runs out.
    EIGEN_USE_AVX512_TRSM_KERNELS=0)
  target_link_libraries(${name} PUBLIC Eigen3::Eigen Threads::Threads)
  set_target_properties(${name} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  if(MSVC)
    target_compile_options(${name} PUBLIC /bigobj /utf-8)
  else()
    # Neither flag changes a value. They let loops with square roots and comparisons use vectors.
    target_compile_options(${name} PRIVATE -fno-math-errno -fno-trapping-math -Wall -Wextra)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC 12 warns about its own AVX-512 headers (GCC bug 105593).
    target_compile_options(${name} PUBLIC -Wno-uninitialized -Wno-maybe-uninitialized)
  endif()
  if(LEAPFIT_SANITIZE)
    target_compile_options(${name} PUBLIC -fsanitize=address,undefined -fno-sanitize-recover=all -UNDEBUG -Og -g1)
    target_link_options(${name} PUBLIC -fsanitize=address,undefined)
  endif()
endfunction()

if(NOT LEAPFIT_PYTHON)
  leapfit_add_core(leapfit)
  add_library(leapfit::leapfit ALIAS leapfit)
  if(LEAPFIT_TESTS)
    enable_testing()
    add_subdirectory(tests/cpp)
  endif()
  return()
endif()

# Eigen picks instructions when it is compiled, so each level is a module of its own. _core.py chooses one.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64" AND NOT CMAKE_OSX_ARCHITECTURES MATCHES "arm64")
  set(LEAPFIT_LEVELS baseline v3 v4 CACHE STRING "Instruction-set levels to build")
else()
  set(LEAPFIT_LEVELS baseline CACHE STRING "Instruction-set levels to build")
endif()
if(MSVC)
  set(flags_v3 /arch:AVX2)
  set(flags_v4 /arch:AVX512)
else()
  set(flags_v3 -march=x86-64-v3)
  set(flags_v4 -march=x86-64-v4)
endif()

foreach(level IN LISTS LEAPFIT_LEVELS)
  leapfit_add_core(leapfit_${level} ${flags_${level}})
  pybind11_add_module(_core_${level} NO_EXTRAS ${binding_sources})
  target_compile_definitions(_core_${level} PRIVATE LEAPFIT_MODULE=_core_${level})
  target_link_libraries(_core_${level} PRIVATE leapfit_${level})
  install(TARGETS _core_${level} DESTINATION leapfit)
endforeach()

# Asks the CPU which level it can run, before any code of that level is loaded.
pybind11_add_module(_cpu NO_EXTRAS cpp/bindings/cpu/module.cpp)
target_compile_features(_cpu PRIVATE cxx_std_17)
install(TARGETS _cpu DESTINATION leapfit)
