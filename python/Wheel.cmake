# What a wheel holds besides python/opmark. pyproject.toml installs only this component.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME wheel)
set(share ${SKBUILD_DATA_DIR}/share)

# The command loads its modules from its own folder, and shares the CUDA kernels with the package.
get_target_property(command_modules opmark MANUALLY_ADDED_DEPENDENCIES)
get_target_property(gpu_modules cuda_modules MANUALLY_ADDED_DEPENDENCIES)
if(gpu_modules)
  list(APPEND command_modules ${gpu_modules})
  list(REMOVE_ITEM command_modules opmark_cuda)
endif()
set_target_properties(opmark PROPERTIES INSTALL_RPATH $ORIGIN/..)
install(TARGETS opmark ${command_modules} DESTINATION opmark/bin)
install(PROGRAMS own-python.sh DESTINATION opmark/bin RENAME python3)
install(FILES _opmark_command.py DESTINATION .)

install(TARGETS opmark_bundled ${extensions} DESTINATION opmark)
# The library loads cpuinfo at run time, so auditwheel would not know to bundle it.
file(REAL_PATH ${cpuinfo_LIBRARY} cpuinfo_file)
install(FILES ${cpuinfo_file} DESTINATION opmark RENAME libcpuinfo.so.0)
if(TARGET opmark_cuda)
  install(TARGETS opmark_cuda DESTINATION opmark)
endif()

install(FILES ../include/opmark/core.h ../include/opmark/plugin.h
        DESTINATION ${SKBUILD_DATA_DIR}/include/opmark)
install(FILES ../tool/cli/completion.bash DESTINATION ${share}/bash-completion/completions
        RENAME opmark)
install(FILES ${PROJECT_BINARY_DIR}/opmark.1 DESTINATION ${share}/man/man1 OPTIONAL)
install(FILES ${OPMARK_CHARTJS_LICENCE} DESTINATION ${SKBUILD_METADATA_DIR}/licenses
        RENAME chart.js.txt)
