sixfold_layer(reference SOURCES encoder.cpp expanded.cpp interpreter.cpp ops.cpp reference.cpp USES backend)
# The loops stay plain; the compiler vectorises them.
set_source_files_properties(ops.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
