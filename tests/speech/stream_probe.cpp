// stream_probe MODEL RATE PIECE PARTIAL_MS: pushes the floats on standard input, PIECE at a time, and prints
// a line for each segment.

#include <cstdio>
#include <iostream>

#include "sixfold/sixfold.hpp"

int main(int argc, char** argv) try {
  if (argc != 5) return 2;
  // The transcriber outlives its model.
  sixfold::Transcriber transcriber(sixfold::Model(argv[1]), std::stoll(argv[2]),
                                   {.partial_ms = std::stoll(argv[4])});
  const sixfold::Callbacks callbacks{.on_segment = [](const sixfold::Segment& segment) {
    std::cout << (segment.is_partial ? "partial\t" : "whole\t") << segment.start << '\t' << segment.end
              << '\t' << segment.text << '\n';
    return true;
  }};
  std::vector<float> piece(std::stoul(argv[3]));
  while (std::feof(stdin) == 0 && std::ferror(stdin) == 0)
    transcriber.push(piece.data(), std::fread(piece.data(), sizeof(float), piece.size(), stdin), callbacks);
  transcriber.finish(callbacks);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
