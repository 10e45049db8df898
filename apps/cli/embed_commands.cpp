// embed and rerank.

#include <algorithm>
#include <array>
#include <charconv>

#include "commands.h"
#include "common/console.h"
#include "common/format.h"
#include "output_file.h"
#include "text_reader.h"

namespace cli {
namespace {

// The fewest digits that give this float again.
void append_number(std::string& text, float value) {
  std::array<char, 32> digits{};
  text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
}

std::string list_of(const std::vector<float>& values) {
  std::string text = "[";
  for (const float value : values) append_number(text.append(text.size() > 1 ? "," : ""), value);
  return text + "]";
}

// An object's members, without its braces.
std::string members_of(const Json& object) {
  const std::string line = json_line(object);
  return line.substr(1, line.size() - 3);
}

// NumPy's format, version 1.0, at one length for any shape.
std::string npy_header(uint64_t rows, int64_t columns) {
  constexpr size_t size = 128, prefix = 10;
  std::string header = std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(size - prefix) + '\0' +
                       "{'descr': '<f4', 'fortran_order': False, 'shape': (" + std::to_string(rows) + ", " +
                       std::to_string(columns) + "), }";
  header.resize(size - 1, ' ');
  return header + "\n";
}

// A loaded model, run over a command's texts a batch at a time.
class Job {
 public:
  Job(const Arguments& arguments, Console& console, TextReader& reader, const std::string& task)
      : console_(console),
        reader_(reader),
        options_(arguments.embed),
        refuses_long_texts_(std::exchange(options_.refuse_long_texts, false)),
        model_(load_for(task, arguments.model, arguments.model_options, arguments, console)),
        about_(Json::parse(model_.describe())) {}

  const sixfold::Model& model() const { return model_; }
  const sixfold::EmbedOptions& options() const { return options_; }
  const Json& about() const { return about_; }
  uint64_t count() const { return count_; }

  // Calls run(texts, callbacks) for each batch, and take(index, text, id, result) for each of its results.
  template <class Run, class Take>
  void for_each(const Run& run, const Take& take, const std::function<void()>& after_batch) {
    const sixfold::Callbacks watching = console_.watch();
    for (Batch batch; !(batch = reader_.next()).texts.empty(); after_batch()) {
      sixfold::Callbacks callbacks = watching;
      callbacks.on_progress = [&](const sixfold_progress& part) {
        return watching.on_progress(overall(batch, part));
      };
      const auto results = run(batch.texts, callbacks);
      for (size_t i = 0; i < results.size(); ++i, ++count_) {
        if (results[i].truncated) note_truncation();
        tokens_ += results[i].tokens;
        take(count_, batch.texts[i], batch.ids[i], results[i]);
      }
    }
    if (truncated_.empty()) return;
    console_.note("Truncated to " + plain(about_["context"]) +
                  " tokens: " + std::to_string(truncated_.size()) + " of " + std::to_string(count_) +
                  " texts, first text " + std::to_string(truncated_[0] + 1) + ".");
  }

  Json summary() const {
    return {{"model", about_["name"]},
            {"device", about_["device"]},
            {"count", count_},
            {"tokens", tokens_},
            {"truncated", truncated_}};
  }

 private:
  sixfold_progress overall(const Batch& batch, const sixfold_progress& part) const {
    const uint64_t size = reader_.file() != nullptr ? reader_.file()->size() : 0;
    const uint64_t done = std::string_view(part.activity).starts_with("Encoding") ? part.done : 0;
    if (size == 0)
      return {"Encoding texts", count_ + done, reader_.file() != nullptr ? 0 : part.total, false};
    return {"Encoding texts",
            batch.first_byte + (batch.end_byte - batch.first_byte) * done / batch.texts.size(), size, true};
  }

  void note_truncation() {
    if (refuses_long_texts_)
      throw sixfold::Error(
          SIXFOLD_CONTEXT_FULL,
          "text " + std::to_string(count_ + 1) + " has more than the " + plain(about_["context"]) +
              " tokens that the model reads",
          "split it, leave --overflow out, or choose a larger --ctx if the model allows one");
    truncated_.push_back(count_);
  }

  Console& console_;
  TextReader& reader_;
  sixfold::EmbedOptions options_;
  bool refuses_long_texts_;  // The library would count texts within their batch.
  sixfold::Model model_;
  Json about_;
  uint64_t count_ = 0;
  int64_t tokens_ = 0;
  std::vector<uint64_t> truncated_;
};

// Results on their way to standard output or a file, a batch at a time.
class Results {
 public:
  // With a key, they are a list under it in one JSON object.
  Results(Console& console, OutputFile* file, std::string key)
      : console_(console), file_(file), key_(std::move(key)) {}

  void add(std::string_view result) {
    if (!key_.empty()) waiting_ += std::exchange(has_items_, true) ? "," : opening();
    waiting_ += result;
  }

  void flush() {
    if (waiting_.empty()) return;
    has_written_ = true;
    file_ != nullptr ? file_->write(std::exchange(waiting_, {}))
                     : console_.print(std::exchange(waiting_, {}));
  }

  // Runs the work, whose result has the object's other members. If it fails once part of the object is out,
  // the error becomes a member, so that the output is still one JSON value.
  void produce(const std::function<Json()>& work) {
    try {
      close(work());
    } catch (const sixfold::Error& error) {
      if (key_.empty() || file_ != nullptr || !has_written_) throw;
      console_.report(error);
      close({{"error", describe_error(error)}});
      throw ReportedFailure();
    }
  }

 private:
  std::string opening() const { return "{\"" + key_ + "\":["; }
  void close(const Json& members) {
    if (!key_.empty()) waiting_ += (has_items_ ? "" : opening()) + "]," + members_of(members) + "}\n";
    flush();
  }

  Console& console_;
  OutputFile* file_;
  std::string key_;
  std::string waiting_;
  bool has_items_ = false;
  bool has_written_ = false;
};

enum class Form : uint8_t { lines, json, npy };

Form choose_form(const Arguments& arguments, const TextReader& reader) {
  const std::string& path = arguments.output;
  if (path.empty()) return arguments.json ? Form::json : Form::lines;
  if (reader.file() != nullptr) reader.file()->require_apart_from(path);
  for (const auto& [extension, form] :
       {std::pair(".npy", Form::npy), {".json", Form::json}, {".jsonl", Form::lines}})
    if (has_extension(path, extension)) return form;
  throw sixfold::Error(SIXFOLD_INVALID_ARGUMENT, "the name " + path + " does not say what to write",
                       "end it with .npy, .json or .jsonl");
}

std::string format_embedding(Form form, const Json& id, const sixfold::Embedding& embedding) {
  const std::vector<float>& values = embedding.values;
  if (form == Form::npy) return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
  if (form == Form::json) return list_of(values);
  return "{" + (id.is_null() ? "" : members_of({{"id", id}}) + ",") + "\"embedding\":" + list_of(values) +
         ",\"tokens\":" + std::to_string(embedding.tokens) +
         ",\"truncated\":" + (embedding.truncated ? "true" : "false") + "}\n";
}

// A model that was trained with prompts gives worse vectors without.
void mention_prompts(const Job& job, Console& console) {
  if (job.options().prompt_name || job.options().prefix || !plain(job.about()["default_prompt"]).empty())
    return;
  std::string names;
  for (const auto& [name, text] : job.about()["prompts"].items())
    if (!plain(text).empty()) names += (names.empty() ? "" : ", ") + name;
  if (!names.empty())
    console.note("No prompt is used. --prompt-name takes one of the model's: " + names + ".");
}

struct Ranked {
  float score;
  uint64_t index;
  std::string text;
};

std::string format_score(const Ranked& ranked) {
  std::string text = ranked.text;
  std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' '; }, ' ');
  return format_fixed(ranked.score, 4) + "\t" + text + "\n";
}

}  // namespace

void embed(const Arguments& arguments, Console& console) {
  TextReader reader(arguments);
  const Form form = choose_form(arguments, reader);
  Job job(arguments, console, reader, "embedding");
  job.model().embed({}, job.options());  // Refuses wrong options even if no text comes.
  mention_prompts(job, console);
  const int64_t dimensions =
      job.options().dimensions > 0 ? job.options().dimensions : job.about()["dimensions"].get<int64_t>();
  const auto file = arguments.output.empty() ? nullptr : std::make_unique<OutputFile>(arguments.output);
  if (form == Form::npy) file->write(npy_header(0, dimensions));

  Results results(console, file.get(), form == Form::json ? "embeddings" : "");
  Json summary;
  results.produce([&] {
    job.for_each([&](const auto& texts,
                     const auto& callbacks) { return job.model().embed(texts, job.options(), callbacks); },
                 [&](uint64_t, const std::string&, const Json& id, const auto& embedding) {
                   results.add(format_embedding(form, id, embedding));
                 },
                 [&] { results.flush(); });
    summary = job.summary();
    summary["dimensions"] = dimensions;
    return summary;
  });
  if (!file) return;
  if (form == Form::npy) file->rewrite_start(npy_header(job.count(), dimensions));
  file->publish();
  console.note("Wrote " + std::to_string(job.count()) + " vectors of " + std::to_string(dimensions) + " to " +
               arguments.output + ".");
  summary["file"] = arguments.output;
  if (arguments.json) console.print(json_line(summary));
}

void rerank(const Arguments& arguments, Console& console) {
  const std::string query = sixfold::decode_text(arguments.prompt.value_or(""), "the query");
  TextReader reader(arguments);
  Job job(arguments, console, reader, "reranking");
  Results results(console, /*file=*/nullptr, arguments.json ? "scores" : "");
  std::vector<Ranked> best;
  const auto take = [&](uint64_t index, const std::string& text, const Json& /*id*/,
                        const sixfold::Score& score) {
    if (arguments.top > 0) best.push_back({score.value, index, text});
    std::string number;
    append_number(number, score.value);
    if (arguments.json || arguments.top == 0)
      results.add(arguments.json ? number : format_score({score.value, index, text}));
  };
  const auto after_batch = [&] {
    std::ranges::stable_sort(best, std::greater(), &Ranked::score);
    best.resize(std::min<size_t>(best.size(), arguments.top));
    results.flush();
  };
  results.produce([&] {
    job.for_each(
        [&](const auto& texts, const auto& callbacks) {
          return job.model().rerank(query, texts, job.options(), callbacks);
        },
        take, after_batch);
    Json summary = job.summary();
    if (arguments.top > 0) summary["top"] = Json::array();
    for (const Ranked& ranked : best)
      arguments.json ? summary["top"].push_back(ranked.index) : results.add(format_score(ranked));
    return summary;
  });
}

}  // namespace cli
