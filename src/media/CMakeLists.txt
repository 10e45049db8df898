sixfold_layer(media
  SOURCES data_url.cpp picture.cpp picture_settings.cpp resize.cpp tiling.cpp
          audio_decoder.cpp audio_file.cpp byte_source.cpp channel_mixer.cpp fft.cpp flac.cpp loudness.cpp mel.cpp mp3.cpp
          mp3_frames.cpp mp4.cpp ogg.cpp packet_decoder.cpp resampler.cpp wav.cpp
  USES base)
set_source_files_properties(fft.cpp loudness.cpp mel.cpp resize.cpp wav.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
