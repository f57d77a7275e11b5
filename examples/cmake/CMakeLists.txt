cmake_minimum_required(VERSION 3.24)
set(CMAKE_CUDA_ARCHITECTURES 80 90 CACHE STRING "")
project(norm LANGUAGES CXX CUDA)

add_library(kernels STATIC polynomial.cu sum.cu)
target_include_directories(kernels PUBLIC .)

add_executable(norm main.cu)
target_link_libraries(norm PRIVATE kernels)
