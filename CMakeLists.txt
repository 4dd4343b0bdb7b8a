cmake_minimum_required(VERSION 3.25)
project(gather VERSION 0.2.0 LANGUAGES C CXX
        DESCRIPTION "An MLIR dialect for every framework's tensor gather")

option(GATHER_WERROR "Treat warnings as errors" OFF)
set(GATHER_SANITIZE "" CACHE STRING "A value for -fsanitize, such as address,undefined")
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
find_package(MLIR 22.1 CONFIG HINTS /usr/lib/llvm-22)
if(NOT MLIR_FOUND)
  message(FATAL_ERROR "gather needs MLIR 22. On Debian 12, `tools/setup/packages.sh build python` "
                      "installs it; elsewhere, set MLIR_DIR as docs/embedding.md says.")
endif()
find_package(Threads REQUIRED)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
find_path(VULKAN_INCLUDE_DIR vulkan/vulkan_core.h REQUIRED)

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR};$ORIGIN")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# A fused multiply-add would make the reference's sums depend on the compiler.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
                    $<$<BOOL:${GATHER_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE GATHER_VERSION="${PROJECT_VERSION}")
if(NOT LLVM_ENABLE_RTTI)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-rtti>)
endif()
if(GATHER_SANITIZE)
  add_compile_options(-fsanitize=${GATHER_SANITIZE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${GATHER_SANITIZE})
endif()
set(generated ${PROJECT_BINARY_DIR}/generated)
include_directories(. lib/include)
include_directories(SYSTEM ${generated} ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS}
                    ${DLPACK_INCLUDE_DIR} ${VULKAN_INCLUDE_DIR})

function(gather_tablegen name kind)
  foreach(part IN ITEMS "h;decls" "cpp;defs")
    list(GET part 0 suffix)
    list(GET part 1 action)
    set(output ${generated}/Gather${name}.${suffix}.inc)
    add_custom_command(
      OUTPUT ${output}
      COMMAND ${LLVM_TOOLS_BINARY_DIR}/mlir-tblgen -gen-${kind}-${action} -o ${output}
              "-I$<JOIN:${MLIR_INCLUDE_DIRS},;-I>" ${PROJECT_SOURCE_DIR}/dialect/GatherOps.td
      DEPENDS dialect/GatherOps.td COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND generated_files ${output})
  endforeach()
  set(generated_files ${generated_files} PARENT_SCOPE)
endfunction()
file(MAKE_DIRECTORY ${generated})
gather_tablegen(Dialect dialect)
gather_tablegen(Enums enum)
gather_tablegen(Attrs attrdef)
gather_tablegen(Ops op)

function(gather_objects name)
  list(TRANSFORM ARGN APPEND "/*.c" OUTPUT_VARIABLE c_patterns)
  list(TRANSFORM ARGN APPEND "/*.cpp" OUTPUT_VARIABLE shim_patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${c_patterns} ${shim_patterns})
  add_library(${name} OBJECT ${sources})
endfunction()
# So that <gather/GatherDialect.h> is found in a build tree as in an installed one.
configure_file(dialect/GatherDialect.h ${generated}/gather/GatherDialect.h COPYONLY)
gather_objects(gather_dialect_objects dialect reference passes lib/mlir)
target_sources(gather_dialect_objects PRIVATE ${generated_files})
gather_objects(gather_runtime_objects lib/runtime)
# A small call spends most of its time in these files, so they are inlined into one another.
set_target_properties(gather_runtime_objects PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(lib/runtime/arguments.c lib/runtime/call.c lib/runtime/device.c
                            lib/runtime/dltensor.c lib/runtime/hooks.c lib/runtime/inputs.c
                            lib/runtime/allocations.c lib/runtime/results.c lib/runtime/stamp.c
                            lib/runtime/status.c lib/runtime/prepared.c PROPERTIES UNITY_GROUP call)
gather_objects(gather_compiler_objects lib/compiler)

# The C API comes only as archives, whose CMake targets would bring in a second, static MLIR.
set(mlir_libraries "")
set(c_api_parts RegisterEverything Target Arith Bufferization Complex ControlFlow Func GPU LLVM
                Linalg Math MemRef Quant SCF Shape Tensor Vector Transforms IR)
foreach(part IN LISTS c_api_parts)
  get_target_property(archive MLIRCAPI${part} LOCATION)
  list(APPEND mlir_libraries ${archive})
endforeach()
list(APPEND mlir_libraries MLIR LLVM m)

add_library(gather_runtime STATIC $<TARGET_OBJECTS:gather_runtime_objects>)
target_link_libraries(gather_runtime PUBLIC Threads::Threads ${CMAKE_DL_LIBS} m)
set_target_properties(gather_runtime PROPERTIES EXPORT_NAME runtime)

add_library(GatherMLIR STATIC $<TARGET_OBJECTS:gather_dialect_objects>)
target_link_libraries(GatherMLIR PUBLIC "$<BUILD_INTERFACE:${mlir_libraries}>")
set_target_properties(GatherMLIR PROPERTIES EXPORT_NAME mlir)

function(gather_export_only target script)
  target_link_options(${target} PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/${script}
                      LINKER:--gc-sections)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${PROJECT_SOURCE_DIR}/${script})
endfunction()

add_library(gather SHARED)
target_link_libraries(gather PRIVATE gather_compiler_objects gather_runtime_objects
                      gather_dialect_objects ${mlir_libraries} Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(gather PROPERTIES SOVERSION 0)
gather_export_only(gather lib/libgather.map)
# The cache of compiled code tells builds apart by this.
target_link_options(gather PRIVATE LINKER:--build-id)

add_library(GatherPlugin MODULE lib/plugin.cpp)
target_link_libraries(GatherPlugin PRIVATE GatherMLIR)
gather_export_only(GatherPlugin lib/plugin.map)

foreach(library IN ITEMS gather gather_runtime GatherMLIR)
  target_include_directories(${library} INTERFACE
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/lib/include;${DLPACK_INCLUDE_DIR}>"
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
target_include_directories(GatherMLIR SYSTEM INTERFACE
  "$<BUILD_INTERFACE:${MLIR_INCLUDE_DIRS};${LLVM_INCLUDE_DIRS};${generated}>")
add_library(gather::gather ALIAS gather)
add_library(gather::runtime ALIAS gather_runtime)
add_library(gather::mlir ALIAS GatherMLIR)

add_subdirectory(tools)
include(lib/install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(lib/python)
  add_subdirectory(test)
endif()
