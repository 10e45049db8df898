#include "arguments.h"

#include <charconv>
#include <limits>

#include <CLI/CLI.hpp>

#include "commands.h"

namespace cli {
namespace {

constexpr double no_limit = std::numeric_limits<double>::max();

// A decimal number. CLI11 alone would take "010" for octal and "" for nothing given.
template <class Number, class Target>
CLI::Option* add_number(CLI::App& app, const std::string& names, Target& target, double least, double most,
                        const std::string& help) {
  const auto store = [&target, names, least, most](const std::string& text) {
    Number value{};
    std::istringstream digits(text);  // Android's std::from_chars reads only whole numbers.
    const bool is_number =
        digits >> std::noskipws >> value && digits.eof() && text.find('x') == std::string::npos;
    const auto size = static_cast<double>(value);
    if (is_number && size >= least && size <= most) {
      target = value;
      return;
    }
    std::ostringstream problem;
    problem << "'" << text << "' is not a " << (std::is_integral_v<Number> ? "whole number" : "number");
    if (most < no_limit) {
      problem << " from " << least << " to " << most;
    } else {
      problem << " of at least " << least;
    }
    throw CLI::ValidationError(names, problem.str());
  };
  return app.add_option_function<std::string>(names, store, help)
      ->type_name(std::is_integral_v<Number> ? "N" : "X");
}

template <class Target>
CLI::Option* add_count(CLI::App& app, const std::string& names, Target& target, double least,
                       const std::string& help) {
  return add_number<int64_t>(app, names, target, least, no_limit, help);
}

// A whole number of at least 1, or a word that stands for `meaning`.
CLI::Option* add_count_or(CLI::App& app, const std::string& names, int64_t& target, const std::string& word,
                          int64_t meaning, const std::string& help) {
  const auto store = [&target, names, word, meaning](const std::string& text) {
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, target);
    if (text == word) {
      target = meaning;
    } else if (error != std::errc() || stop != end || target < 1) {
      throw CLI::ValidationError(names, "'" + text + "' is not a whole number of at least 1, or " + word);
    }
  };
  return app.add_option_function<std::string>(names, store, help)->type_name("N|" + word);
}

// Text exactly as typed. CLI11's own conversions read meaning into "{}" and "[a,b]".
template <class Target>
CLI::Option* add_text(CLI::App& app, const std::string& names, Target& target, const std::string& type,
                      const std::string& help) {
  const CLI::callback_t store = [&target](const CLI::results_t& values) {
    if constexpr (std::is_same_v<Target, std::vector<std::string>>) {
      target.push_back(values.back());
    } else {
      target = values.back();
    }
    return true;
  };
  return app.add_option(names, store, help)->type_name(type)->trigger_on_parse();
}

CLI::App& add_command(CLI::App& app, Arguments& a, const std::string& name, Command command,
                      const std::string& help) {
  CLI::App& added = *app.add_subcommand(name, help);
  added.callback([&a, command] { a.command = command; });
  added.add_flag("--json", a.json, "Print one JSON value");
  return added;
}

void add_model(CLI::App& app, Arguments& a,
               const std::string& help = "A Hugging Face id, a checkpoint or LoRA folder, or a bundle") {
  add_text(app, "MODEL", a.model, "", help)->required();
}

// An empty value would pass for the option's absence.
std::string refuse_empty(const std::string& value) { return value.empty() ? "its value is empty" : ""; }

std::string refuse_standard_input(const std::string& path) {
  return path == "-" ? "it does not read standard input; save the text to a file, and name that" : "";
}

void add_qnn_dir(CLI::App& app, sixfold::ModelOptions& o) {
  add_text(app, "--qnn-dir", o.qnn_dir, "DIR", "Qualcomm's libraries (default: SIXFOLD_QNN_DIR, or setup's)");
}

void add_base(CLI::App& app, sixfold::ModelOptions& o) {
  add_text(app, "--base", o.base, "MODEL",
           "For a LoRA: the model to merge it into (default: the one it names)")
      ->check(refuse_empty);
}

void add_number_options(CLI::App& app, sixfold::ModelOptions& o) {
  app.option_defaults()->group("Quantisation");
  add_text(app, "--quant", o.quant, "NAME",
           "Weights: w8 (the default), w4 or f16 (a text encoder's default); on reference, f32 by default");
  add_text(app, "--act", o.activations, "NAME",
           "Activations on Hexagon: f16 (the default) or int16, which w4 implies");
  add_text(app, "--calibration", o.calibration_file, "FILE",
           "Text for w4 and int16 (default: the model writes its own)")
      ->check(refuse_empty)
      ->check(refuse_standard_input);
  add_text(app, "--rounding", o.rounding, "NAME",
           "Of w4: compensated (the default), or nearest, which is quick and worse");
  add_text(app, "--kv-cache", o.kv_cache, "NAME",
           "With int16: auto (8 bits where measurement allows), int8 or int16");
  const CLI::callback_t append = [&o](const CLI::results_t& values) {
    o.keep_wide += (o.keep_wide.empty() ? "" : ",") + values.back();
    return true;
  };
  app.add_option(
         "--keep-wide", append,
         "With int16: tensors to keep in fp16, such as '*/add' (the residual stream); may be repeated")
      ->type_name("PATTERN")
      ->trigger_on_parse()
      ->check(refuse_empty);
}

void add_npu_options(CLI::App& app, sixfold::ModelOptions& o) {
  app.option_defaults()->group("NPU");
  add_text(app, "--power", o.power, "MODE", "burst (the default), balanced or saver")->check(refuse_empty);
  add_count(app, "--npu", o.npu, 0, "The NPU to run on, or the first of several (default 0)");
  add_count_or(app, "--npus", o.npus, "all", SIXFOLD_ALL_NPUS, "How many NPUs to use (default 1)");
  add_count(app, "--sessions", o.sessions, 1,
            "Sessions that one call can decode for, up to 8 (default 1; for serve, 4)");
  add_text(app, "--placement", o.placement, "NAME",
           "On several NPUs: split (the default), or replicate for many sessions")
      ->check(refuse_empty);
}

void add_model_options(CLI::App& app, sixfold::ModelOptions& o) {
  app.option_defaults()->group("Model");
  add_base(app, o);
  add_text(app, "--device", o.device, "NAME", "auto (the default), npu, emulator, cpu or reference");
  add_text(app, "--target", o.target, "SOC", "A SoC such as sm8850, x-elite or qcs9100; or cpu");
  add_count_or(
      app, "--ctx", o.context, "auto", SIXFOLD_AUTO_CONTEXT,
      "Context in tokens (default 4096, or the model's limit if lower); auto is the largest that fits");
  app.add_flag("--text-only", o.text_only, "Leave a model's vision tower out");
  add_count(app, "--threads", o.threads, 1, "CPU threads (default: one on each big core)");
  add_count(app, "--memory", o.memory_mb, 1, "MB that the model may take (default: what is free)");
  add_count_or(app, "--extra-copies", o.extra_copies_mb, "none", SIXFOLD_NO_EXTRA_COPIES,
               "MB for further copies of w4 weights, which are faster on an NPU (default 400)");
  add_count(app, "--compile-memory", o.compile_memory_mb, 1, "MB for Qualcomm's compiler to stay within");
  add_qnn_dir(app, o);
  add_npu_options(app, o);
  add_number_options(app, o);
}

void add_sampling_options(CLI::App& app, sixfold::GenerateOptions& o) {
  app.option_defaults()->group("Sampling (the defaults are the model's own)");
  add_count(app, "-n,--max-tokens", o.max_tokens, 0, "Generate at most N tokens");
  add_number<double>(app, "--temp", o.temperature, 0, no_limit, "Temperature; 0 is greedy");
  add_count(app, "--top-k", o.top_k, 0, "Keep the N likeliest tokens; 0 keeps all");
  add_number<double>(app, "--top-p", o.top_p, 0, 1, "Keep the likeliest tokens that add up to X");
  add_number<double>(app, "--min-p", o.min_p, 0, 1, "Keep tokens at least X times as likely as the best");
  add_number<double>(app, "--repeat-penalty", o.repetition_penalty, 0, no_limit, "1 is none");
  add_number<double>(app, "--presence-penalty", o.presence_penalty, -2, 2, "0 is none");
  add_number<double>(app, "--frequency-penalty", o.frequency_penalty, -2, 2, "0 is none");
  add_count(app, "--seed", o.seed, 0, "Makes the answer repeatable");
  add_text(app, "--stop", o.stop, "TEXT", "End the answer before this text; may be repeated");
  app.add_flag("--ignore-eos", o.ignore_end_of_text, "Carry on past the model's end of text");
  app.add_flag("--special", o.show_special_tokens, "Show special tokens");
}

template <class Target>
CLI::Option* add_choice(CLI::App& app, const std::string& name, Target& target, const std::string& yes,
                        const std::string& no, const std::string& help) {
  const auto store = [&target, yes](const std::string& choice) { target = choice == yes; };
  return app.add_option_function<std::string>(name, store, help)
      ->check(CLI::IsMember({yes, no}).description(""))
      ->type_name(yes + "|" + no);
}

std::string require_assignment(const std::string& text) {
  const size_t end =
      text.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
  const bool is_sound = end > 0 && end != std::string::npos && text[end] == '=';
  return is_sound ? "" : "'" + text + "' is not NAME=VALUE";
}

// They do not go with the option that bypasses the template.
void add_template_options(CLI::App& app, Arguments& a, CLI::Option* bypass) {
  add_choice(app, "--think", a.think, "on", "off", "For templates that have a thinking mode")
      ->excludes(bypass);
  add_text(app, "--template-arg", a.template_arguments, "NAME=VALUE",
           "A variable for the chat template, as JSON or plain text; may be repeated")
      ->check(require_assignment)
      ->excludes(bypass);
  add_text(app, "--template", a.model_options.template_file, "FILE", "Replace the chat template")
      ->excludes(bypass);
}

void add_structure_options(CLI::App& c, Arguments& a) {
  c.option_defaults()->group("Structure");
  auto* schema = add_text(c, "--schema", a.schema, "JSON|FILE",
                          R"(The answer fits this JSON Schema; '{"type": "object"}' is any object)");
  add_text(c, "--grammar", a.grammar_file, "FILE", "Or this grammar, in Lark's syntax")->excludes(schema);
  add_text(c, "--tools", a.tools_file, "FILE", "A JSON list of the functions that the model may call")
      ->excludes("--raw");
  add_text(c, "--tool-choice", a.generate.tool_choice, "CHOICE",
           "auto (the default), none, required, or a tool's name")
      ->check(refuse_empty)
      ->excludes("--raw");
  c.add_flag("--parse", a.generate.parse_answer,
             "Take thinking and tool calls out of the text; these options all do")
      ->excludes("--raw");
  add_text(c, "--suffix", a.generate.suffix, "TEXT",
           "With --raw: what follows the answer, for a model of code")
      ->needs("--raw");
}

void add_run(CLI::App& app, Arguments& a) {
  CLI::App& c = add_command(app, a, "run", run, "Answer a prompt; with none, chat in the terminal");
  add_model(c, a);
  auto* prompt = add_text(c, "PROMPT", a.prompt, "", "By default, standard input if that is no terminal");
  auto* file = add_text(c, "-f,--file", a.file, "FILE", "Read the prompt, or more of it, from a file or -");
  auto* system = add_text(c, "--system", a.system, "TEXT", "The system message");
  auto* messages = add_text(c, "--messages", a.messages_file, "FILE", "Answer a whole chat, given as JSON");
  auto* raw =
      c.add_flag("--raw", a.raw, "Continue the text, with no chat template")->excludes(system, messages);
  add_text(c, "--image", a.images, "FILE", "A PNG, JPEG, WebP or GIF to show the model; may be repeated")
      ->check(refuse_empty);
  add_count(c, "--max-tiles", a.generate.max_tiles, 1,
            "Cut a picture into at most N tiles; 1 shows it whole, and is fastest");
  add_template_options(c, a, raw);
  add_choice(c, "--overflow", a.generate.drop_oldest_turns, "drop-oldest", "error",
             "When a chat outgrows the context (default: error)");
  messages->excludes(prompt, file, system);
  auto* draft =
      add_text(c, "--draft", a.model_options.draft, "MODEL", "A smaller model that guesses the next tokens");
  c.add_flag("--no-speculation", a.generate.no_speculation, "Decode one token a step, with no guesses")
      ->excludes(draft);
  add_structure_options(c, a);
  add_sampling_options(c, a.generate);
  add_model_options(c, a.model_options);
}

// Any number of texts. CLI11 would split "[a,b]" in two if the option took several, so it takes one and
// forgets it.
void add_texts(CLI::App& app, Arguments& a, const std::string& name, const std::string& help) {
  const CLI::callback_t store = [&app, &a, name](const CLI::results_t& values) {
    a.texts.push_back(values.back());
    app.get_option(name)->clear();
    return true;
  };
  app.add_option(name, store, help)->type_name("...")->trigger_on_parse();
}

void add_sentence_options(CLI::App& c, Arguments& a) {
  add_text(c, "-f,--file", a.file, "FILE",
           "A text on each line; - is standard input, the default with no texts");
  c.add_flag("--jsonl", a.json_lines, "Each line is JSON: a string, or an object (default for *.jsonl)");
  add_text(c, "--field", a.field, "NAME", "The key of the text in such an object (default: text)");
  auto* named =
      add_text(c, "--prompt-name", a.embed.prompt_name, "NAME", "One of the model's prompts, such as query");
  add_text(c, "--prefix", a.embed.prefix, "TEXT", "A prompt of your own, such as 'query: '")->excludes(named);
  add_choice(c, "--overflow", a.embed.refuse_long_texts, "error", "truncate",
             "When a text is too long (default: truncate)");
}

void add_sentence_commands(CLI::App& app, Arguments& a) {
  CLI::App& e = add_command(app, a, "embed", embed, "Print a vector for each text or line");
  add_model(e, a);
  add_texts(e, a, "TEXT", "Texts to embed");
  add_sentence_options(e, a);
  add_count(e, "--dimensions", a.embed.dimensions, 1,
            "Keep the first N of each vector (for Matryoshka models)");
  add_text(e, "-o,--output", a.output, "FILE", "Write a .npy, .json or .jsonl file")->check(refuse_empty);
  add_model_options(e, a.model_options);

  CLI::App& r = add_command(app, a, "rerank", rerank, "Score each document or line against a query");
  add_model(r, a);
  add_text(r, "QUERY", a.prompt, "", "What the documents should match")->required();
  add_texts(r, a, "DOCUMENT", "Documents to score");
  add_sentence_options(r, a);
  add_count(r, "--top", a.top, 1, "Show only the N best, best first");
  add_model_options(r, a.model_options);
}

void add_transcribe(CLI::App& app, Arguments& a) {
  CLI::App& c = add_command(app, a, "transcribe", transcribe, "Write down the speech in a recording");
  add_model(c, a);
  add_text(c, "AUDIO", a.audio, "", "A WAV, FLAC, MP3, Ogg Vorbis or M4A file; - is standard input")
      ->required()
      ->check(refuse_empty);
  sixfold::TranscribeOptions& o = a.transcribe;
  add_text(c, "--language", o.language, "NAME", "What is spoken, such as de or German (default: detect it)")
      ->check(refuse_empty);
  c.add_flag("--translate", o.translate, "Write it in English");
  add_text(c, "--prompt", o.prompt, "TEXT", "Names and a style to follow");
  c.add_flag("--no-timestamps", o.no_timestamps, "For a model that was tuned without them");
  add_count(c, "--partial", o.partial_ms, 0,
            "From a live pipe, guess the words every N ms (default 1000; 0 never)");
  add_text(c, "--format", a.format, "NAME", "text (the default), json, jsonl, srt or vtt")
      ->check(CLI::IsMember({"text", "json", "jsonl", "srt", "vtt"}).description(""));
  add_text(c, "-o,--output", a.output, "FILE", "Write a file, in the format that its name ends with")
      ->check(refuse_empty);
  add_model_options(c, a.model_options);
}

void add_voice_options(CLI::App& c, sixfold::SpeakOptions& o) {
  add_number<double>(c, "--speed", o.speed, 0.25, 4, "Times the voice's own (default 1)");
  add_text(c, "--speaker", o.speaker, "NAME", "A name or a number, in a voice that has several")
      ->check(refuse_empty);
  add_number<double>(c, "--noise", o.noise, 0, 2, "How much the sound varies (default: the voice's own)");
  add_number<double>(c, "--duration-noise", o.duration_noise, 0, 2, "How much the rhythm varies");
  add_text(c, "--phonemes", o.phonemes, "SOURCE",
           "auto (the default), espeak, lexicon, or given: the text is phonemes")
      ->check(refuse_empty);
}

void add_speaking_commands(CLI::App& app, Arguments& a) {
  const std::string sound = "A WAV file; - is standard output";
  CLI::App& s = add_command(app, a, "speak", speak, "Read a text aloud");
  add_text(s, "VOICE", a.model, "", "An ONNX file, a bundle, or such as " + a.voice)->required();
  add_texts(s, a, "TEXT", "By default, standard input if that is no terminal");
  add_text(s, "-f,--file", a.file, "FILE", "Read the text, or more of it, from a file or -");
  add_text(s, "-o,--output", a.output, "FILE", sound + ", the default for a pipe")->check(refuse_empty);
  add_count(s, "--seed", a.speak.seed, 0, "Makes the sound repeatable");
  add_voice_options(s, a.speak);
  add_model_options(s, a.model_options);

  CLI::App& t =
      add_command(app, a, "talk", talk, "Answer spoken questions aloud, from a recording or a pipe");
  add_model(t, a, "The language model: a Hugging Face id, a checkpoint or LoRA folder, or a bundle");
  add_text(t, "AUDIO", a.audio, "", "A WAV, FLAC, MP3, Ogg Vorbis or M4A file; - is standard input")
      ->required()
      ->check(refuse_empty);
  add_text(t, "-o,--output", a.output, "FILE", sound)->required()->check(refuse_empty);
  add_text(t, "--transcriber", a.transcriber, "MODEL", "Default: " + a.transcriber)->check(refuse_empty);
  add_text(t, "--voice", a.voice, "VOICE", "Default: " + a.voice)->check(refuse_empty);
  add_text(t, "--system", a.system, "TEXT", "The system message (default: one that asks for short answers)");
  add_text(t, "--language", a.transcribe.language, "NAME", "What is spoken (default: detect it)")
      ->check(refuse_empty);
  add_number<int64_t>(t, "--pause", a.talk.pause_ms, 100, 10'000,
                      "The silence that ends a question, in ms (default 700)");
  add_choice(t, "--interrupt", a.talk.speech_interrupts, "on", "off",
             "Whether speech stops an answer (default: on for a pipe)");
  add_voice_options(t, a.speak);
  add_sampling_options(t, a.generate);
  add_model_options(t, a.model_options);
}

void add_serve(CLI::App& app, Arguments& a) {
  CLI::App& c = add_command(app, a, "serve", serve, "Serve OpenAI's API and a web page");
  server::Options& o = a.serve;
  add_texts(c, a, "MODEL", "Models to serve, besides those in the cache; NAME=MODEL gives one another name");
  c.add_flag("--lazy", o.lazy, "Load none of them before it is asked for");
  c.add_flag("--only-listed", o.only_listed, "Leave out the models in the cache");
  add_text(c, "--upstream", o.upstreams, "NAME=URL",
           "Forward this model's requests to another server; may be repeated");
  add_text(c, "--upstream-key", o.upstream_keys, "NAME=VARIABLE",
           "The environment variable with that server's key");
  c.option_defaults()->group("Access");
  add_text(c, "--host", o.host, "ADDRESS", "Default: 127.0.0.1, which only this machine reaches")
      ->check(refuse_empty);
  add_number<int64_t>(c, "--port", o.port, 0, 65535, "Default: 8080; 0 takes any that is free");
  auto* key = add_text(c, "--api-key", o.api_key, "KEY", "What clients must send (default: SIXFOLD_API_KEY)")
                  ->check(refuse_empty);
  c.add_flag("--no-api-key", o.no_api_key, "Serve other machines without one")->excludes(key);
  add_text(c, "--allow-origin", o.allowed_origins, "ORIGIN",
           "Let this site's pages in (CORS), or * for all; may be repeated");
  add_text(c, "--allow-host", o.allowed_hosts, "NAME",
           "Answer to this name, besides addresses and localhost; may be repeated");
  c.option_defaults()->group("Load");
  add_number<int64_t>(c, "--parallel", o.parallel, 1, 256,
                      "Requests that run at once on each model (default 8)");
  add_number<int64_t>(c, "--queue", o.queue, 0, 4096, "Requests that may wait (default 256)");
  add_number<int64_t>(c, "--timeout", o.timeout_s, 1, 86400,
                      "Seconds for which a client may stall (default 30)");
  add_number<double>(c, "--keep-alive", o.keep_alive_s, 0.01, 3600,
                     "Seconds of silence before a stream gets a comment (default 5)");
  add_number<int64_t>(c, "--drain", o.drain_s, 0, 86400,
                      "Seconds to finish requests after SIGTERM (default 30)");
  c.add_flag("--no-speculation", o.no_speculation, "Decode one token a step, with no guesses");
  add_model_options(c, a.model_options);
  c.get_option("--ctx")->description("Context in tokens (default auto: the largest that fits)");
  c.get_option("--memory")->description("MB for all the loaded models (default: half of this machine's)");
  c.option_defaults()->group("Model");
  add_text(c, "--draft", a.model_options.draft, "MODEL",
           "A smaller model that guesses for the listed language models");
  add_text(c, "--template", a.model_options.template_file, "FILE", "Replace their chat template");
}

void add_tokenize(CLI::App& app, Arguments& a) {
  CLI::App& c = add_command(app, a, "tokenize", tokenize, "Print the token ids of a text or a chat");
  add_model(c, a);
  auto* file = add_text(c, "-f,--file", a.file, "FILE", "A text; - is standard input");
  add_text(c, "--messages", a.messages_file, "FILE", R"(A chat: {"messages": [...], "tools": [...]})")
      ->excludes(file);
  add_template_options(c, a, file);
  add_base(c, a.model_options);
}

void add_compiler_commands(CLI::App& app, Arguments& a) {
  const std::string checkpoint = "A Hugging Face id, or a checkpoint or LoRA folder";
  CLI::App& c = add_command(app, a, "compile", compile,
                            "Write a bundle for a SoC or the CPU; --target a,b, one for each");
  add_model(c, a, checkpoint);
  add_text(c, "-o,--output", a.output, "DIR", "The bundle's folder")->required();
  c.add_flag("--verify", a.compile.verify, "First run its very graphs, on the emulator for a SoC");
  c.add_flag("--no-weight-sharing", a.compile.no_weight_sharing, "Larger, but the emulator can load it");
  add_model_options(c, a.model_options);

  CLI::App& i = add_command(app, a, "inspect", inspect, "Check a bundle and describe it");
  add_text(i, "BUNDLE", a.model, "", "A folder that compile wrote, or a QHexRT bundle or manifest")
      ->required();

  CLI::App& e = add_command(app, a, "estimate", estimate, "Estimate a SoC's speed, and show its ceiling");
  add_model(e, a, checkpoint);
  add_count(e, "--prompt", a.estimate.prompt_tokens, 1, "The prompt's length in tokens (default 512)");
  add_number<double>(e, "--bandwidth", a.estimate.bandwidth_gb_s, 0.001, 1e5,
                     "Memory's peak in GB/s (default: as published)");
  add_number<double>(e, "--tops", a.estimate.tops, 0.001, 1e5,
                     "The NPU's peak in TOPS (default: as published)");
  add_model_options(e, a.model_options);
}

void add_measuring_commands(CLI::App& app, Arguments& a) {
  CLI::App& v = add_command(app, a, "verify", verify, "Compare a device's results with the fp32 reference");
  add_model(v, a);
  add_text(v, "--text", a.file, "FILE", "The text to run; for an encoder, one on each line");
  add_text(v, "--image", a.verify.image_file, "FILE", "A picture for the vision tower")->check(refuse_empty);
  add_text(v, "--audio", a.verify.audio_file, "FILE", "A recording, for a model of speech")
      ->check(refuse_empty);
  add_count(v, "--tokens", a.verify.tokens, 1, "Use its first N tokens (default 4096)");
  add_text(v, "--save-logits", a.verify.logits_file, "FILE", "Save float32 [N, vocabulary] as .npy");
  v.add_flag("--same-weights", a.verify.same_weights, "Round the reference's weights as the model's are");
  add_text(v, "--checkpoint", a.verify.checkpoint, "MODEL", "What a bundle was compiled from");
  add_model_options(v, a.model_options);

  CLI::App& b =
      add_command(app, a, "bench", bench, "Measure speed, memory and power, or write a report on a device");
  add_text(b, "MODEL", a.model, "",
           "A Hugging Face id, a checkpoint or LoRA folder, or a bundle; optional with --report");
  add_count(b, "-p,--prompt", a.bench.prompt_tokens, 0,
            "Tokens to prefill (default 512), or of a text to embed (128)");
  add_count(b, "-n,--max-tokens", a.bench.generated_tokens, 0, "Tokens to decode (default 128)");
  add_count(b, "-d,--depth", a.bench.depth, 0, "Tokens already in the cache (default 0)");
  add_count(b, "-r,--repeats", a.bench.repeats, 1, "Runs to average (default 5)");
  b.add_flag("--no-warmup", a.bench.no_warm_up, "Leave out the untimed first run");
  b.add_flag("--with-cpu", a.bench.with_cpu, "Measure the CPU too, side by side");
  add_text(b, "--checkpoint", a.bench.checkpoint, "MODEL", "What a bundle was compiled from");
  add_text(b, "--sensor", a.bench.sensor, "NAME", "Of power: auto (the default), none or a name")
      ->check(refuse_empty);
  auto* report =
      b.add_flag("--report", a.report, "Check and measure NPU and CPU, and write a report to send us");
  add_text(b, "-o,--output", a.output, "PATH", "The report's folder (default: this one), or a new file")
      ->check(refuse_empty)
      ->needs(report);
  add_model_options(b, a.model_options);
}

void add_device_commands(CLI::App& app, Arguments& a) {
  add_qnn_dir(add_command(app, a, "devices", devices, "List this machine's NPUs"), a.model_options);
  CLI::App& d =
      add_command(app, a, "doctor", doctor, "Find what keeps the NPU from working, and how to fix it");
  add_text(d, "BUNDLE", a.model, "", "A bundle to check against this machine")->check(refuse_empty);
  add_qnn_dir(d, a.model_options);
}

void add_setup_commands(CLI::App& app, Arguments& a) {
  CLI::App& s = add_command(app, a, "setup", setup, "Fetch Qualcomm's libraries");
  s.add_flag("-y,--yes", a.yes, "Do not ask");
  add_text(s, "--platform", a.setup.platform, "NAME",
           "For another machine: android-arm64, linux-arm64, linux-x64, windows-arm64 or windows-x64")
      ->check(refuse_empty);
  add_text(s, "--qairt", a.setup.qairt, "VERSION", "Their version (default: the latest that Sixfold knows)")
      ->check(refuse_empty);
  auto* from =
      add_text(s, "--from", a.setup.from, "PATH", "A wheel, AAR or SDK that you downloaded, packed or not")
          ->check(refuse_empty);
  add_text(s, "--sha256", a.setup.sha256, "HASH", "What that file must have")
      ->check(refuse_empty)
      ->needs(from);

  CLI::App& d =
      add_command(app, a, "deploy", deploy, "Put Sixfold and a model on a phone or a board, and check it");
  add_text(d, "MODEL", a.model, "", "A bundle, or a Hugging Face id or folder to compile for the device")
      ->check(refuse_empty);
  auto* serial =
      add_text(d, "-s,--serial", a.deploy.serial, "SERIAL", "Which of adb's devices (default: the only one)")
          ->check(refuse_empty);
  add_text(d, "--ssh", a.deploy.ssh, "USER@HOST", "Use ssh instead of adb")
      ->check(refuse_empty)
      ->excludes(serial);
  add_text(d, "--tools", a.deploy.tools, "DIR",
           "Sixfold's unpacked package for the device (default: one beside this)")
      ->check(refuse_empty);
  add_text(d, "--to", a.deploy.folder, "DIR",
           "On the device (default: /data/local/tmp/sixfold on Android, else ~/sixfold)")
      ->check(refuse_empty);
  add_model_options(d, a.model_options);
}

void add_storage_commands(CLI::App& app, Arguments& a) {
  add_command(app, a, "models", models, "List the families of models that Sixfold knows");
  CLI::App& p = add_command(app, a, "pull", pull, "Download a model, or bring it up to date");
  add_model(p, a, "A Hugging Face id");
  add_base(p, a.model_options);
  add_text(p, "--target", a.model_options.target, "SOC", "Of bundles, the one for this SoC or arch (v81)");
  add_text(p, "--qnn-dir", a.model_options.qnn_dir, "DIR", "Qualcomm's libraries, to ask the NPU its arch");
  add_command(app, a, "list", list, "List the downloads, and the cached bundles and calibrations");
  CLI::App& r =
      add_command(app, a, "rm", remove, "Remove a model's download, cached bundles and calibrations");
  add_model(r, a, "A Hugging Face id, a checkpoint folder (which is kept), or a folder that list shows");
  r.add_flag("--keep-download", a.keep_download, "Remove only the bundles and calibrations");
}

// Leaves out which options exclude each other: the error says so if it happens.
struct HelpFormatter : CLI::Formatter {
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_type_size() == 0 ? "" : " " + option->get_type_name();
  }
};

[[noreturn]] void fail_usage(const CLI::App& app, const std::string& problem) {
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  if (!chosen.empty())
    throw sixfold::Error(SIXFOLD_INVALID_ARGUMENT, problem,
                         "see 'sixfold " + chosen[0]->get_name() + " --help'");
  std::string names;
  for (const CLI::App* command : app.get_subcommands({})) names += command->get_name() + ", ";
  const std::vector<std::string> unknown = app.remaining();
  throw sixfold::Error(SIXFOLD_INVALID_ARGUMENT,
                       unknown.empty() ? "no command was given" : "'" + unknown[0] + "' is not a command",
                       "choose one of " + names + "or see 'sixfold --help'");
}

}  // namespace

Arguments parse_arguments(int count, const char* const* words) {
  Arguments arguments;
  CLI::App app("Runs Hugging Face models on Qualcomm's Hexagon NPU, on its emulator, or on the CPU.",
               "sixfold");
  app.allow_windows_style_options(false);  // A prompt or a path may start with a slash.
  app.set_version_flag("--version", std::string("sixfold ") + sixfold_version());
  app.require_subcommand(1);
  app.formatter(std::make_shared<HelpFormatter>());
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  add_run(app, arguments);
  add_sentence_commands(app, arguments);
  add_transcribe(app, arguments);
  add_speaking_commands(app, arguments);
  add_serve(app, arguments);
  add_tokenize(app, arguments);
  add_compiler_commands(app, arguments);
  add_measuring_commands(app, arguments);
  add_device_commands(app, arguments);
  add_setup_commands(app, arguments);
  add_storage_commands(app, arguments);
  try {
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    std::ostringstream help;
    app.exit(request, help);
    return {.help = help.str()};
  } catch (const CLI::ParseError& error) {
    fail_usage(app, error.what());
  }
  // Console has pointed that device at standard error.
  if (arguments.output == "/dev/stdout") arguments.output = "-";
  if (arguments.output == "-" && (app.got_subcommand("transcribe") || app.got_subcommand("embed")))
    arguments.output.clear();
  return arguments;
}

}  // namespace cli
