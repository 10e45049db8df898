sixfold_layer(checkpoint
  SOURCES adapter.cpp adapter_config.cpp adapter_names.cpp adapter_plan.cpp adapter_text.cpp
          checkpoint.cpp hub.cpp hub_cache.cpp hub_client.cpp hub_download.cpp hub_http.cpp hub_repository.cpp
          hub_snapshot.cpp merged_weights.cpp onnx_file.cpp task_files.cpp voice_files.cpp
  USES base text)
