# Builds the files of the HTML report into the command, with Chart.js and its licence.
set(OPMARK_CHARTJS /usr/share/javascript/chart.js/chart.min.js
    CACHE FILEPATH "Chart.js 3.9, as one script")
set(OPMARK_CHARTJS_LICENCE /usr/share/doc/libjs-chart.js/copyright
    CACHE FILEPATH "The text of the licence of Chart.js")
if(NOT EXISTS ${OPMARK_CHARTJS} OR NOT EXISTS ${OPMARK_CHARTJS_LICENCE})
  message(FATAL_ERROR "Chart.js was not found. Run `make deps`, install libjs-chart.js, "
                      "or set OPMARK_CHARTJS and OPMARK_CHARTJS_LICENCE.")
endif()

# The page asks for a file by its name.
configure_file(${OPMARK_CHARTJS} ${generated}/chartjs.js COPYONLY)
configure_file(${OPMARK_CHARTJS_LICENCE} ${generated}/licence.txt COPYONLY)
file(GLOB page_files CONFIGURE_DEPENDS report/page/*.html report/page/*.css report/page/*.js)
opmark_embed(${generated} embedded_page ${page_files} ${generated}/chartjs.js
             ${generated}/licence.txt)
target_sources(opmark_tool PRIVATE ${generated}/embedded_page.c)
