cmake_minimum_required(VERSION 3.25)
project(deploy C)
find_package(gather CONFIG REQUIRED)
set(model ${PROJECT_SOURCE_DIR}/../lookup.mlir)
add_custom_command(OUTPUT lookup.o lookup.h DEPENDS ${model}
                   COMMAND gather::compile ${model} -o lookup.o --header lookup.h)
add_executable(deploy main.c lookup.o)
target_include_directories(deploy PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(deploy PRIVATE gather::runtime)
