# cmake -S docs/examples/cpp -B build/cpp -DCMAKE_BUILD_TYPE=Release && cmake --build build/cpp
#
# Needs Eigen 5: installed, or its headers' folder given as -DLEAPFIT_EIGEN=folder.
cmake_minimum_required(VERSION 3.21...4.1)
project(fit_and_search LANGUAGES CXX)

add_subdirectory(../../.. leapfit)

add_executable(fit_and_search fit_and_search.cpp)
target_link_libraries(fit_and_search PRIVATE leapfit::leapfit)
