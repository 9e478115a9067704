# Run as a script: writes OUTPUT, a C file whose table TABLE holds the bytes of FILES.
set(arrays "")
set(entries "")
set(index 0)
foreach(path IN LISTS FILES)
  get_filename_component(name ${path} NAME_WE)
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
  string(APPEND arrays "static const unsigned char file${index}[] = {${bytes}};\n")
  string(APPEND entries "{\"${name}\", file${index}, sizeof file${index}},\n")
  math(EXPR index "${index} + 1")
endforeach()
file(WRITE ${OUTPUT}
     "#include \"base/embedded.h\"\n${arrays}const embedded_file ${TABLE}[] = {\n${entries}{0}};\n")
