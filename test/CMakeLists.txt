find_package(Python3 COMPONENTS Interpreter)
find_program(GATHER_LIT NAMES lit lit.py HINTS ${LLVM_TOOLS_BINARY_DIR}
             ${LLVM_TOOLS_BINARY_DIR}/../build/utils/lit)
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

gather_objects(cuda_double_objects cuda/double)
add_library(cuda_double SHARED EXCLUDE_FROM_ALL $<TARGET_OBJECTS:cuda_double_objects>)
target_link_libraries(cuda_double PRIVATE m)
set_target_properties(cuda_double_objects PROPERTIES C_VISIBILITY_PRESET default EXCLUDE_FROM_ALL ON)
set_target_properties(cuda_double PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/cuda_double)

add_custom_target(check-gather
  COMMAND ${Python3_EXECUTABLE} ${GATHER_LIT} --verbose --show-unsupported
          --output results.json ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS gather-opt gather-run gather-compile gather-lsp-server GatherPlugin gather_runtime
          cuda_double
  USES_TERMINAL)
if(TARGET gather_python)
  add_dependencies(check-gather gather_python)
endif()

if(GATHER_SANITIZE MATCHES fuzzer)
  foreach(parser IN ITEMS npy bounds dimension_numbers)
    add_executable(fuzz_${parser} fuzz/${parser}.c)
    target_link_options(fuzz_${parser} PRIVATE -fsanitize=fuzzer)
    target_link_libraries(fuzz_${parser} PRIVATE GatherMLIR gather_runtime gather_tool_objects)
  endforeach()
  target_sources(fuzz_npy PRIVATE ../tools/run/npy.c ../tools/run/npy_header.c)
endif()
