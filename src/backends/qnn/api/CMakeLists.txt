sixfold_layer(qnn_install SOURCES install.cpp USES base)
