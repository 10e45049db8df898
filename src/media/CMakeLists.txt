sixfold_layer(media SOURCES data_url.cpp picture.cpp picture_settings.cpp resize.cpp tiling.cpp USES base)
set_source_files_properties(resize.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
