# The installed tree, its CMake package and pkg-config files, and the .deb. The tree may be moved.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/gather)

install(TARGETS gather gather_runtime GatherMLIR gather-opt gather-run gather-compile
                gather-lsp-server EXPORT gather)
install(TARGETS GatherPlugin DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY lib/include/gather TYPE INCLUDE)
list(FILTER generated_files INCLUDE REGEX "\\.h\\.inc$")
install(FILES dialect/GatherOps.td dialect/GatherDialect.h ${generated_files}
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/gather)
install(DIRECTORY docs/ TYPE DOC)

install(EXPORT gather NAMESPACE gather:: FILE gatherTargets.cmake DESTINATION ${package_folder})
configure_file(lib/gatherConfig.cmake.in gatherConfig.cmake @ONLY)
write_basic_package_version_file(gatherConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/gatherConfig.cmake
              ${PROJECT_BINARY_DIR}/gatherConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH up_to_prefix /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
function(gather_pkg_config name libraries)
  configure_file(lib/gather.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
gather_pkg_config(gather "-lgather")
gather_pkg_config(gather-runtime "-lgather_runtime -lpthread -ldl -lm")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The gather project")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # dpkg-shlibdeps sees neither what the headers include nor LLVM, which it finds by a link.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libdlpack-dev, libllvm22")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libmlir-22-dev, mlir-22-tools, libvulkan1")
  include(CPack)
endif()
