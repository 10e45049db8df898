sixfold_layer(runtime
  SOURCES decoder.cpp device.cpp
  USES cpu reference)
set_source_files_properties(decoder.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
