find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)

set(package_dir ${PROJECT_BINARY_DIR}/python/opmark)

# Each ext/<name>_module.c becomes opmark._<name>, together with the sources in ext/<name>/. The
# other sources in ext/ are linked into every module.
file(GLOB modules CONFIGURE_DEPENDS ext/*_module.c)
file(GLOB support CONFIGURE_DEPENDS ext/*.c)
list(REMOVE_ITEM support ${modules})
add_library(python_support STATIC ${support})
target_compile_definitions(python_support PUBLIC Py_LIMITED_API=0x030B0000)
target_link_libraries(python_support PUBLIC opmark_bundled Python::Module Python::NumPy)

add_custom_target(python_package)
foreach(source IN LISTS modules)
  string(REGEX REPLACE ".*/(.*)_module.c" "_\\1" name ${source})
  string(REGEX REPLACE "_module.c$" "" folder ${source})
  file(GLOB parts CONFIGURE_DEPENDS ${folder}/*.c)
  add_library(${name} MODULE ${source} ${parts})
  target_link_libraries(${name} PRIVATE python_support)
  add_dependencies(python_package ${name})
  set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX .abi3.so INSTALL_RPATH $ORIGIN
                        BUILD_RPATH_USE_ORIGIN ON LIBRARY_OUTPUT_DIRECTORY ${package_dir})
  list(APPEND extensions ${name})
endforeach()
target_link_libraries(_torch PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(_torch PRIVATE -fexceptions) # those of PyTorch pass through it

if(SKBUILD)
  include(Wheel.cmake)
else()
  # Links complete the package in the build tree, where tests and the opmark-py backend find it.
  file(MAKE_DIRECTORY ${package_dir})
  file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/opmark opmark/*.py)
  list(APPEND scripts torch worker) # opmark.record needs the worker
  foreach(script IN LISTS scripts)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/opmark/${script} ${package_dir}/${script} SYMBOLIC)
  endforeach()
endif()
