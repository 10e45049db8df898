sixfold_layer(bundle SOURCES bundle.cpp layout.cpp qhexrt.cpp task.cpp USES base)
