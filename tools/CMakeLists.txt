add_executable(gather-opt opt.cpp)
add_executable(gather-lsp-server lsp_server.cpp)
target_link_libraries(gather-opt PRIVATE gather_tool_objects GatherMLIR)
target_link_libraries(gather-lsp-server PRIVATE GatherMLIR)

gather_objects(gather_tool_objects common)
gather_objects(gather_run_objects run)
gather_objects(gather_tuning_objects tuning)
add_executable(gather-run)
add_executable(gather-compile compile.c)
target_link_libraries(gather-run PRIVATE gather_run_objects gather_tool_objects
                      gather_tuning_objects gather LLVM m)
target_link_libraries(gather-compile PRIVATE gather_tool_objects gather_tuning_objects gather LLVM)

foreach(tool IN ITEMS opt lsp-server run compile)
  set_target_properties(gather-${tool} PROPERTIES EXPORT_NAME ${tool})
  add_executable(gather::${tool} ALIAS gather-${tool})
endforeach()
