sixfold_layer(backend
  SOURCES cache_store.cpp call_plan.cpp encoder_stage.cpp footprint.cpp matrix_store.cpp pipeline.cpp port_buffers.cpp
          stage.cpp static_encoder.cpp static_graph.cpp static_interface.cpp static_pipeline.cpp static_session.cpp
          static_stage.cpp stored_graph.cpp work.cpp
  USES graph bundle)
