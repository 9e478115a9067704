set(isas baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND isas avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(APPEND isas neon)
endif()
set(OPMARK_ISAS ${isas} CACHE STRING "The instruction sets to build kernels for, baseline first")
foreach(isa IN LISTS OPMARK_ISAS)
  string(TOUPPER ${isa} upper)
  list(APPEND OPMARK_BUILT_ISAS OM_BUILT_${upper})
endforeach()
set(OPMARK_FLAGS_avx2 -march=x86-64-v3)
set(OPMARK_FLAGS_avx512 -march=x86-64-v4)

# Compiles the sources once per instruction set, and returns the objects in `result`.
function(opmark_per_isa name result)
  set(objects "")
  foreach(isa IN LISTS OPMARK_ISAS)
    string(TOUPPER ${isa} upper)
    add_library(${name}_${isa} OBJECT ${ARGN})
    target_include_directories(${name}_${isa} PRIVATE ${PROJECT_SOURCE_DIR}/include
                                                      ${PROJECT_SOURCE_DIR}/lib .)
    target_compile_definitions(${name}_${isa} PRIVATE OM_ISA_SUFFIX=${isa} OM_TARGET_${upper})
    target_compile_options(${name}_${isa} PRIVATE ${OPMARK_FLAGS_${isa}} -Wno-psabi)
    list(APPEND objects $<TARGET_OBJECTS:${name}_${isa}>)
  endforeach()
  set(${result} ${objects} PARENT_SCOPE)
endfunction()

# Finds a C library and makes it the target `dep::<name>`, or says which package has it.
function(opmark_dependency name header package)
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${name})
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    message(FATAL_ERROR "lib${name} was not found. Run `make deps`, or install ${package}.")
  endif()
  add_library(dep::${name} UNKNOWN IMPORTED GLOBAL)
  set_target_properties(dep::${name} PROPERTIES IMPORTED_LOCATION ${${name}_LIBRARY}
                        INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

# Returns in `result` the definition of an X macro over the names of the given files.
function(opmark_list_macro result macro)
  set(text "#define ${macro}(X)")
  foreach(path IN LISTS ARGN)
    get_filename_component(name ${path} NAME_WE)
    string(APPEND text " X(${name})")
  endforeach()
  set(${result} "${text}\n" PARENT_SCOPE)
endfunction()

# Adds a rule for `folder`/`table`.c, which holds the given files.
function(opmark_embed folder table)
  set(script ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
  add_custom_command(OUTPUT ${folder}/${table}.c DEPENDS ${ARGN} ${script}
                     COMMAND ${CMAKE_COMMAND} -DOUTPUT=${folder}/${table}.c -DTABLE=${table}
                             "-DFILES=${ARGN}" -P ${script} VERBATIM)
endfunction()
