// A chat through the public API. Each turn is answered by the chat's session, and then by a new one.
//
//   picture_turns MODEL [FILE.png... QUESTION]...

#include <iostream>

#include <sixfold/sixfold.hpp>

int main(int argc, char** argv) {
  try {
    const sixfold::Model model(argv[1]);
    sixfold::Session kept(model);
    sixfold::GenerateOptions options;
    options.temperature = 0;
    options.max_tokens = 6;
    std::vector<sixfold::Message> messages;
    std::vector<sixfold::Image> images;
    for (const std::string& word : std::vector<std::string>(argv + 2, argv + argc)) {
      if (word.ends_with(".png")) {
        images.push_back({word});
        continue;
      }
      messages.push_back({"user", word, std::exchange(images, {})});
      for (const sixfold::Answer& answer :
           {kept.chat(messages, options), sixfold::Session(model).chat(messages, options)}) {
        std::cout << R"({"encoded_tiles": )" << answer.encoded_tiles << R"(, "prompt_tokens": )"
                  << answer.prompt_tokens << R"(, "reused_tokens": )" << answer.reused_tokens
                  << R"(, "tokens": ")";
        for (const int32_t token : answer.tokens) std::cout << token << ' ';
        std::cout << "\"}\n";
      }
      messages.push_back({"assistant", "A pattern."});
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
