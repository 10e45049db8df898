sixfold_layer(models SOURCES lfm2.cpp llama.cpp registry.cpp USES nn)
