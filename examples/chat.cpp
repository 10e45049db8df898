// A chat, with a turn for each argument. The session keeps its cache, so a turn costs only its new tokens.
//
//   example_chat HuggingFaceTB/SmolLM2-135M-Instruct "What is the capital of France?" "And of Italy?"

#include <iostream>
#include <vector>

#include <sixfold/sixfold.hpp>

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "usage: " << argv[0] << " MODEL QUESTION...\n";
    return 2;
  }
  sixfold::GenerateOptions options;
  options.max_tokens = 32;
  options.temperature = 0;
  sixfold::Callbacks callbacks;
  callbacks.on_text = [](std::string_view text) {
    return static_cast<bool>(std::cout << text << std::flush);
  };

  try {
    const sixfold::Model model(argv[1]);
    sixfold::Session session(model);
    std::vector<sixfold::Message> messages;
    for (int i = 2; i < argc; ++i) {
      messages.push_back({"user", argv[i]});
      const sixfold::Answer answer = session.chat(messages, options, callbacks);
      messages.push_back({"assistant", answer.text});
      std::cout << '\n';
      std::cerr << answer.reused_tokens << " of " << answer.prompt_tokens << " prompt tokens were reused\n";
    }
  } catch (const sixfold::Error& error) {
    std::cerr << "error: " << error.cause() << "\n  remedy: " << error.remedy() << '\n';
    return 1;
  }
}
