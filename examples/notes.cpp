// Searches a folder of notes (*.md, *.txt) for a question, and answers from the passages that match best.
//
//   example_notes ~/notes "When is the boiler serviced?" [EMBEDDING_MODEL LANGUAGE_MODEL]

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <numeric>
#include <vector>

#include <sixfold/sixfold.hpp>

namespace {

constexpr size_t passages_to_read = 3;

struct Passage {
  std::string file;
  std::string text;
  float similarity = 0;
};

// Each paragraph is a passage.
void read_passages(const std::filesystem::path& file, std::vector<Passage>& passages) {
  const std::string text = sixfold::read_text(file.string());
  for (size_t start = 0; (start = text.find_first_not_of(" \t\n", start)) != std::string::npos;) {
    passages.push_back({file.string(), text.substr(start, text.find("\n\n", start) - start)});
    start += passages.back().text.size();
  }
}

std::vector<Passage> read_notes(const std::filesystem::path& folder) {
  std::vector<Passage> passages;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder))
    if (entry.is_regular_file() && (entry.path().extension() == ".md" || entry.path().extension() == ".txt"))
      read_passages(entry.path(), passages);
  return passages;
}

// The model's vectors have unit length, so their product is their cosine.
void keep_best(const sixfold::Model& model, const std::string& question, std::vector<Passage>& passages) {
  std::vector<std::string> texts;
  texts.reserve(passages.size());
  for (const Passage& passage : passages) texts.push_back(passage.text);
  const std::vector<sixfold::Embedding> embeddings = model.embed(texts);
  const std::vector<float> query = model.embed({question})[0].values;
  for (size_t i = 0; i < passages.size(); ++i)
    passages[i].similarity =
        std::inner_product(query.begin(), query.end(), embeddings[i].values.begin(), 0.0F);
  std::sort(passages.begin(), passages.end(),
            [](const Passage& a, const Passage& b) { return a.similarity > b.similarity; });
  passages.resize(std::min(passages.size(), passages_to_read));
  // A small model would answer from a passage that is beside the point.
  while (passages.size() > 1 && passages.back().similarity < passages[0].similarity / 2) passages.pop_back();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3 && argc != 5) {
    std::cerr << "usage: " << argv[0] << " FOLDER QUESTION [EMBEDDING_MODEL LANGUAGE_MODEL]\n";
    return 2;
  }
  const std::string question = argv[2];
  try {
    std::vector<Passage> passages = read_notes(argv[1]);
    if (passages.empty()) throw std::runtime_error("the folder has no text in .md or .txt files");
    keep_best(sixfold::Model(argc > 3 ? argv[3] : "sentence-transformers/all-MiniLM-L6-v2"), question,
              passages);

    std::string prompt = "Here are some of my notes.\n\n";
    for (const Passage& passage : passages) {
      std::cerr << passage.file << " (" << passage.similarity << ")\n";
      prompt += passage.text + "\n\n";
    }
    sixfold::GenerateOptions options;
    options.max_tokens = 100;
    options.temperature = 0;
    sixfold::Session session(sixfold::Model(argc > 3 ? argv[4] : "HuggingFaceTB/SmolLM2-360M-Instruct"));
    std::cout << session.chat({{"user", prompt + "Answer briefly from the notes: " + question}}, options).text
              << '\n';
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
