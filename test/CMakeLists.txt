find_package(Python3 COMPONENTS Interpreter)
find_program(GATHER_LIT NAMES lit lit.py HINTS ${LLVM_TOOLS_BINARY_DIR}
             ${LLVM_TOOLS_BINARY_DIR}/../build/utils/lit)
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_custom_target(check-gather
  COMMAND ${Python3_EXECUTABLE} ${GATHER_LIT} --verbose --show-unsupported
          --output results.json ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS gather-opt gather-run gather-compile gather-lsp-server GatherPlugin gather_runtime
  USES_TERMINAL)
