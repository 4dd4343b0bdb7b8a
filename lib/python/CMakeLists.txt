# The Python package. In a build tree it is importable from python/; a wheel also holds libgather.
find_package(Python3 3.11 COMPONENTS Interpreter Development.Module NumPy)
if(NOT Python3_FOUND)
  if(SKBUILD)
    message(FATAL_ERROR "The Python package needs the headers of Python 3.11 or later, and NumPy's")
  endif()
  message(STATUS "The Python package is left out, for want of Python's or NumPy's headers")
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/gather)
gather_objects(gather_python_objects core)
# NumPy's come first, since Debian links its own NumPy's headers into Python's folder.
target_include_directories(gather_python_objects SYSTEM PRIVATE ${Python3_NumPy_INCLUDE_DIRS}
                           ${Python3_INCLUDE_DIRS})
add_library(gather_python MODULE)
target_link_libraries(gather_python PRIVATE gather_python_objects gather)
set_target_properties(gather_python PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH "$ORIGIN")

if(SKBUILD)
  # A wheel can hold no links, so the library goes by one name.
  set_property(TARGET gather PROPERTY SOVERSION)
  install(TARGETS gather gather_python LIBRARY DESTINATION gather COMPONENT python)
else()
  file(MAKE_DIRECTORY ${package})
  file(GLOB parts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/gather gather/*)
  foreach(part IN LISTS parts)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/gather/${part} ${package}/${part} SYMBOLIC)
  endforeach()
endif()
