/* Sixfold's C API. docs/c-api.md is the guide.
 *
 * - A call that can fail returns a status. After a failure, its outputs are null, and sixfold_error_cause()
 *   and sixfold_error_remedy() explain it.
 * - Text is UTF-8 and ends with a zero byte. Nothing that a call is given is kept after it returns.
 * - A structure that the caller fills starts with its own size, and zero is every other field's default. It
 *   only ever grows at its end, so a program keeps working with later libraries. A null pointer to one means
 *   all the defaults.
 *       sixfold_model_options options = {.struct_size = sizeof options, .device = "cpu"};
 *   Those that the library makes may grow too. The small values that have no size, or lie in arrays, never
 * do.
 * - A `char**` receives a string for sixfold_string_free(). Reports are JSON, and may gain keys.
 * - `model` is a Hugging Face id, a checkpoint folder, a PEFT LoRA folder, a bundle's folder or
 *   manifest (ours or QHexRT's), a folder with a bundle for each arch, or a voice: its ONNX file, or
 *   "owner/name:voice".
 * - A runtime-only library takes only bundles. What it leaves out fails with SIXFOLD_UNSUPPORTED.
 */
#ifndef SIXFOLD_SIXFOLD_H
#define SIXFOLD_SIXFOLD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(_WIN32) && defined(SIXFOLD_EXPORTS)
#define SIXFOLD_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define SIXFOLD_API __attribute__((visibility("default")))
#else
#define SIXFOLD_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors and strings ---- */

/* Later versions may add values. */
typedef enum sixfold_status {
  SIXFOLD_OK = 0,
  SIXFOLD_INVALID_ARGUMENT = 1,
  SIXFOLD_NOT_FOUND = 2,
  SIXFOLD_BAD_CHECKPOINT = 3,
  SIXFOLD_UNSUPPORTED = 4,
  SIXFOLD_BAD_BUNDLE = 5,
  SIXFOLD_INCOMPATIBLE_BUNDLE = 6,
  SIXFOLD_CONTEXT_FULL = 7,
  SIXFOLD_NETWORK = 8,
  SIXFOLD_IO = 9,
  SIXFOLD_QNN_MISSING = 10,
  SIXFOLD_DEVICE = 11,
  SIXFOLD_NUMERIC = 12,
  SIXFOLD_CANCELLED = 13,
  SIXFOLD_OUT_OF_MEMORY = 14,
  SIXFOLD_INTERNAL = 15,
  SIXFOLD_BAD_INPUT = 16,
  SIXFOLD_STATUS_MAX = 0x7FFFFFFF /* Fixes the size; never returned. */
} sixfold_status;

SIXFOLD_API const char* sixfold_version(void);
/* "ok", "not_found" and so on. */
SIXFOLD_API const char* sixfold_status_name(sixfold_status status);
/* Of this thread's latest failure, and valid until its next one. Never null. */
SIXFOLD_API const char* sixfold_error_cause(void);
SIXFOLD_API const char* sixfold_error_remedy(void);

SIXFOLD_API void sixfold_string_free(char* string);

/* Text as people save it (UTF-8, UTF-16 or UTF-32; a byte-order mark; CRLF), as UTF-8 with "\n" line ends.
 * Errors name `origin`. */
SIXFOLD_API sixfold_status sixfold_text_decode(const void* bytes, size_t size, const char* origin,
                                               char** text);
SIXFOLD_API sixfold_status sixfold_text_read(const char* path, char** text);

/* The same for a stream of any length. Each piece gives the text that is then complete, and one of size 0
 * ends the stream. */
typedef struct sixfold_text_stream sixfold_text_stream;
SIXFOLD_API sixfold_status sixfold_text_stream_create(const char* origin, sixfold_text_stream** stream);
SIXFOLD_API sixfold_status sixfold_text_stream_decode(sixfold_text_stream* stream, const void* bytes,
                                                      size_t size, char** text);
SIXFOLD_API void sixfold_text_stream_free(sixfold_text_stream* stream);

/* ---- Callbacks ---- */

typedef struct sixfold_progress {
  const char* activity; /* "Downloading model.safetensors" */
  uint64_t done;
  uint64_t total; /* 0 when unknown. */
  bool in_bytes;
} sixfold_progress;

/* Some transcribed speech. Only the library makes one. */
typedef struct sixfold_segment {
  const char* text; /* With any space that parts it from the segment before. */
  double start;     /* In seconds from the start of the audio. */
  double end;
  const char* language; /* That was spoken: a code such as "en". */
  const int32_t* tokens;
  size_t token_count;
  bool is_partial; /* A guess at all the audio since the last whole segment, which the next replaces. */
} sixfold_segment;

/* The next samples of some speech: one channel, from -1 to 1. Only the library makes one. */
typedef struct sixfold_sound {
  const float* samples;
  size_t count;
  int64_t sample_rate;
  const char* text; /* The sentence that they belong to. The next four describe all of it too. */
  const char* phonemes;
  const int32_t* ids;
  const int64_t* durations; /* Of each id, in samples. */
  size_t id_count;
  bool is_first; /* Whether the sentence starts with these samples. */
} sixfold_sound;

/* What happens in a spoken conversation. Only the library makes one, and later versions may add types.
 *   "speech"       the user has started to speak
 *   "transcript"   and has stopped; `text` is empty if there were no words
 *   "text"         the next piece of the answer
 *   "speaking"     its first sound comes next; this has the times in ms
 *   "answer"       it is complete; `text` is all of it
 *   "interrupted"  drop the sound that is not yet played; `text` is what the history keeps of the answer */
typedef struct sixfold_voice_event {
  const char* type;
  double seconds; /* In the audio that was pushed. */
  const char* text;
  double answer_seconds; /* Of sound: all of an answer's, or what was played before an interruption. */
  double delay_ms;       /* From the end of speech to the first sound: the sum of the next four. */
  double pause_ms;
  double transcribe_ms;
  double generate_ms;
  double speak_ms;
} sixfold_voice_event;

/* The next piece of a tool call. Only the library makes one. */
typedef struct sixfold_tool_call {
  size_t index;          /* Among the answer's calls. */
  const char* name;      /* Whole, in every piece. */
  const char* arguments; /* The pieces join to a JSON object, unless the answer is cut short. */
} sixfold_tool_call;

typedef struct sixfold_token_score {
  int32_t token;
  const char* bytes; /* They need not be whole characters. */
  size_t size;
  double log_probability; /* The model's own: before biases, penalties, temperature and grammars. */
} sixfold_token_score;

/* A token of the answer, and the likeliest that could have stood there. Only the library makes one. */
typedef struct sixfold_pick {
  sixfold_token_score picked;
  const sixfold_token_score* likeliest;
  size_t likeliest_count;
} sixfold_pick;

/* Each may be null, runs on the calling thread, and must not keep its pointers. Returning false cancels: a
 * generating call then succeeds with the stop reason "cancelled", and any other gives SIXFOLD_CANCELLED. */
typedef struct sixfold_callbacks {
  size_t struct_size;
  void* user;
  bool (*on_progress)(void* user, const sixfold_progress* progress);
  /* One line that the user should see. */
  void (*on_notice)(void* user, const char* message);
  /* The next piece of an answer: never empty, and always whole characters. */
  bool (*on_text)(void* user, const char* text, size_t size);
  bool (*on_segment)(void* user, const sixfold_segment* segment);
  bool (*on_sound)(void* user, const sixfold_sound* sound);
  bool (*on_voice_event)(void* user, const sixfold_voice_event* event);
  /* These two when the answer is parsed. Thinking comes as text does. */
  bool (*on_reasoning)(void* user, const char* text, size_t size);
  bool (*on_tool_call)(void* user, const sixfold_tool_call* piece);
  /* With `log_probabilities`, before the text that the token completes. Not while it thinks. */
  bool (*on_pick)(void* user, const sixfold_pick* pick);
} sixfold_callbacks;

/* ---- Models ---- */

enum {
  SIXFOLD_AUTO_CONTEXT = -1, /* As `context`: the largest that fits in memory. */
  SIXFOLD_NO_EXTRA_COPIES = -1,
  SIXFOLD_ALL_NPUS = -1
};

enum {
  SIXFOLD_MODEL_TEXT_ONLY = 1,  /* Leave a vision tower out. */
  SIXFOLD_MODEL_NO_DOWNLOAD = 2 /* Fail with SIXFOLD_NETWORK for what the caches lack. */
};

typedef struct sixfold_model_options {
  size_t struct_size;
  const char* device;        /* "auto" (the default), "npu", "emulator", "cpu" or "reference". */
  const char* target;        /* A SoC such as "sm8850", which reference simulates; or "cpu". */
  const char* quant;         /* "w8" (the default), "w4" or "f16" (a text encoder's); "f32" on reference. */
  const char* activations;   /* On Hexagon, "f16" (the default) or "int16", which "w4" implies. */
  const char* qnn_dir;       /* By default SIXFOLD_QNN_DIR, else what sixfold_qnn_install() fetched. */
  const char* template_file; /* Replaces the model's chat template. */
  int64_t context;           /* In tokens. By default 4096, or the model's or bundle's limit if lower. */
  int64_t threads;           /* By default one on each core but the little ones. */
  int64_t compile_memory_mb; /* What Qualcomm's compiler should stay within. More gives fewer shards. */
  const char* draft; /* A smaller model with the same tokenizer, whose guesses save steps when generating. */
  const char* calibration_file; /* Text for "w4" and "int16". By default the model writes its own. */
  const char* rounding;         /* Of "w4": "compensated" (the default) or "nearest". */
  const char* kv_cache;         /* With "int16": "auto" (the default), "int8" or "int16". */
  const char* keep_wide;        /* With "int16": patterns, with commas between, of tensors to keep in fp16. */
  int64_t memory_mb;            /* What the model may take. By default what the system has free. */
  int64_t
      extra_copies_mb;   /* For copies of "w4" weights, which are faster: 400, or SIXFOLD_NO_EXTRA_COPIES. */
  const char* power;     /* On the NPU: "burst" (the default), "balanced" or "saver". */
  int64_t npu;           /* The NPU to run on, or the first of several, counting from 0. */
  int64_t npus;          /* How many NPUs to use (by default 1), or SIXFOLD_ALL_NPUS. */
  const char* placement; /* On several NPUs: "split" (the default), or "replicate" for many sessions. */
  const char* artifacts_dir; /* Where a bundle's files are, if not beside its manifest. */
  const char* base; /* For a LoRA adapter: the model to merge it into, in place of the one that it names. */
  /* "text-generation", "embedding", "reranking", "speech-to-text" or "text-to-speech": a model for anything
   * else is refused before it is compiled. */
  const char* task;
  uint64_t flags;   /* SIXFOLD_MODEL_... */
  int64_t sessions; /* That one call on Hexagon can decode for: up to 8. More than 1 takes further graphs. */
} sixfold_model_options;

/* {"families"}: each with its name, tasks, model_types, examples (Hugging Face ids), and what it was verified
 * against. */
SIXFOLD_API sixfold_status sixfold_models(char** report);

/* Loaded on its device, and never changed: any threads may share one. */
typedef struct sixfold_model sixfold_model;

/* Downloads and compiles the model first, unless the caches have it. */
SIXFOLD_API sixfold_status sixfold_model_load(const char* model, const sixfold_model_options* options,
                                              const sixfold_callbacks* callbacks, sixfold_model** loaded);
/* What a model is, without compiling or loading it: task, device, is_bundle, file_bytes, and for a language
 * model the largest context that the options allow. It too downloads. */
SIXFOLD_API sixfold_status sixfold_model_identify(const char* model, const sixfold_model_options* options,
                                                  const sixfold_callbacks* callbacks, char** report);
/* name, family, task, device, target, quant, activations, context, bundle, memory_bytes, and session_bytes
 * for each session that fills the context. Then vocabulary, has_chat_template, has_thinking_switch, vision,
 * fills_in_middle, sessions_in_a_call and draft; or for an embedding model or a reranker, dimensions,
 * normalised, prompts and default_prompt; or for a model of speech, languages and sample_rate; or for a
 * voice, language, sample_rate, speakers (a count) and speaker_names. */
SIXFOLD_API sixfold_status sixfold_model_describe(const sixfold_model* model, char** report);
/* Its sessions keep what they need, so the order of freeing does not matter. */
SIXFOLD_API void sixfold_model_free(sixfold_model* model);

/* ---- Text generation ---- */

/* For the settings where 0 is a value: `.temperature = {true, 0.0}`. Unset, the model's own default holds. */
typedef struct sixfold_optional_double {
  bool is_set;
  double value;
} sixfold_optional_double;

typedef struct sixfold_optional_int {
  bool is_set;
  int64_t value;
} sixfold_optional_int;

enum {
  SIXFOLD_GENERATE_IGNORE_END_OF_TEXT = 1,
  SIXFOLD_GENERATE_SHOW_SPECIAL_TOKENS = 2,
  SIXFOLD_GENERATE_DROP_OLDEST_TURNS = 4, /* When a chat does not fit the context, rather than fail. */
  SIXFOLD_GENERATE_NO_SPECULATION = 8,    /* One token a step, with no drafts. */
  SIXFOLD_GENERATE_PARSE_ANSWER = 16,     /* Take thinking and tool calls out of a chat's answer. */
  SIXFOLD_GENERATE_ONE_TOOL_CALL = 32,    /* At most. */
  SIXFOLD_GENERATE_LITERAL_MESSAGES = 64  /* A special token's name in a chat is only text. */
};

/* A PNG, JPEG, WebP or GIF: its bytes, or if those are null, the file at `path`. Errors call it by `path`. */
typedef struct sixfold_image {
  const char* path;
  const void* bytes;
  size_t size;
} sixfold_image;

typedef struct sixfold_token_bias {
  int32_t token;
  double bias; /* Added to its logit: from -100 to 100. */
} sixfold_token_bias;

typedef struct sixfold_generate_options {
  size_t struct_size;
  sixfold_optional_int max_tokens;
  sixfold_optional_double temperature; /* 0 is greedy. */
  sixfold_optional_int top_k;
  sixfold_optional_double top_p;
  sixfold_optional_double min_p;
  sixfold_optional_double repetition_penalty;
  sixfold_optional_double presence_penalty;
  sixfold_optional_double frequency_penalty;
  sixfold_optional_int seed;
  const char* const* stop; /* The answer ends before the first of these. */
  size_t stop_count;
  uint64_t flags; /* SIXFOLD_GENERATE_... */
  /* One for each {"type": "image"} in the chat's messages, in order, those of earlier turns too; or for each
   * of the model's placeholders in a text. */
  const sixfold_image* images;
  size_t image_count;
  int64_t max_tiles; /* Of each picture, besides its overview. 1 shows it whole, which is fastest. */
  /* Any of the next four, or SIXFOLD_GENERATE_ONE_TOOL_CALL, implies SIXFOLD_GENERATE_PARSE_ANSWER. */
  const char* json_schema; /* The text is JSON that fits it. {"type": "object"} allows any object. */
  const char* grammar;     /* Or it fits this, in Lark's syntax. */
  const char* tool_choice; /* With a chat's tools: "auto" (the default), "none" or "required". */
  const char* tool_name;   /* The one tool that must be called. */
  const char* suffix;      /* What follows the answer to a text, for a model that fills in the middle. */
  sixfold_optional_int
      log_probabilities; /* Gives on_pick each token, and so many of the likeliest: 0 to 20. */
  const sixfold_token_bias* biases;
  size_t bias_count;
} sixfold_generate_options;

/* Only the library makes one, for later versions add fields. */
typedef struct sixfold_answer {
  const char* text; /* Without the stop string. */
  size_t text_size;
  const int32_t* tokens; /* All that were picked, the one that ended the text included. */
  size_t token_count;
  const char* stop_reason; /* "end_of_text", "stop_string", "token_limit", "context_full" or "cancelled". */
  const char* stop_string; /* The one that was met, or "". */
  int64_t seed;            /* Gives this answer again. */
  int64_t prompt_tokens;
  int64_t reused_tokens;    /* Those of the prompt that the session had already. */
  int64_t dropped_messages; /* Left out to fit the context; they follow the system messages. */
  int64_t decode_steps;     /* Calls of the model after the prompt's; not of a draft model. */
  double prefill_ms;        /* Until the first token. */
  double decode_ms;
  int64_t drafted_tokens;  /* Guesses that the decode steps checked. */
  int64_t accepted_tokens; /* Guesses that saved a step. */
  int64_t encoded_tiles;   /* Of the pictures that the session's previous prompt did not have. */
  /* If the answer was parsed; otherwise "" and none. */
  const char* reasoning;
  int64_t reasoning_tokens;
  const sixfold_tool_call* tool_calls; /* Each whole. */
  size_t tool_call_count;
} sixfold_answer;

SIXFOLD_API void sixfold_answer_free(sixfold_answer* answer);

/* One conversation's cache. Each call takes the whole prompt or chat, and runs only what differs from the
 * call before. One thread at a time may use it, and it is still usable after a failure. */
typedef struct sixfold_session sixfold_session;

SIXFOLD_API sixfold_status sixfold_session_create(const sixfold_model* model, sixfold_session** session);
/* `chat` is JSON: a list of {"role", "content"} messages, or an object with "messages" and optionally "tools"
 * and "chat_template_kwargs". The template gets the messages as they are, but SIXFOLD_GENERATE_PARSE_ANSWER
 * first joins parts of text, and opening `system` or `developer` messages. Here and below, `answer` may be
 * null. */
SIXFOLD_API sixfold_status sixfold_session_chat(sixfold_session* session, const char* chat,
                                                const sixfold_generate_options* options,
                                                const sixfold_callbacks* callbacks, sixfold_answer** answer);
/* Continues a text, with no chat template. */
SIXFOLD_API sixfold_status sixfold_session_complete(sixfold_session* session, const char* text,
                                                    const sixfold_generate_options* options,
                                                    const sixfold_callbacks* callbacks,
                                                    sixfold_answer** answer);
SIXFOLD_API sixfold_status sixfold_session_complete_tokens(sixfold_session* session, const int32_t* tokens,
                                                           size_t count,
                                                           const sixfold_generate_options* options,
                                                           const sixfold_callbacks* callbacks,
                                                           sixfold_answer** answer);
/* Ends the call in progress, if any. Safe in any thread and in a signal handler. */
SIXFOLD_API void sixfold_session_cancel(sixfold_session* session);
SIXFOLD_API void sixfold_session_free(sixfold_session* session);

/* ---- Embeddings and reranking ---- */

enum { SIXFOLD_EMBED_REFUSE_LONG_TEXTS = 1 /* With SIXFOLD_CONTEXT_FULL, rather than truncate them. */ };

typedef struct sixfold_embed_options {
  size_t struct_size;
  const char* prompt_name; /* One of the model's prompts, such as "query", to put before each text. */
  const char* prefix;      /* Or this text. With neither, the model's default prompt, if it has one. */
  int64_t dimensions;      /* Keeps the first so many, of unit length again if the model's are. */
  uint64_t flags;          /* SIXFOLD_EMBED_... */
} sixfold_embed_options;

/* A row for each text, in their order. Only the library makes one. */
typedef struct sixfold_vectors {
  const float* values; /* [count, dimensions] */
  size_t count;
  size_t dimensions;
  const int64_t* tokens;    /* How many the model read of each text. */
  const uint8_t* truncated; /* 1 for each that had more. */
} sixfold_vectors;

/* Any threads may call these on one model. A text's result does not depend on the others. */
SIXFOLD_API sixfold_status sixfold_embed(const sixfold_model* model, const char* const* texts, size_t count,
                                         const sixfold_embed_options* options,
                                         const sixfold_callbacks* callbacks, sixfold_vectors** vectors);
/* Each row is one score, higher for a better match. A prompt goes before the query. */
SIXFOLD_API sixfold_status sixfold_rerank(const sixfold_model* model, const char* query,
                                          const char* const* documents, size_t count,
                                          const sixfold_embed_options* options,
                                          const sixfold_callbacks* callbacks, sixfold_vectors** scores);
SIXFOLD_API void sixfold_vectors_free(sixfold_vectors* vectors);

/* ---- Speech to text ---- */

/* A WAV, FLAC, MP3, Ogg Vorbis or M4A: its bytes, or if those are null, the file at `path`, where "-" is
 * standard input. Errors call it by `path`. */
typedef struct sixfold_audio {
  const char* path;
  const void* bytes;
  size_t size;
} sixfold_audio;

enum {
  SIXFOLD_TRANSCRIBE_TRANSLATE = 1, /* Into English. */
  SIXFOLD_TRANSCRIBE_NO_TIMESTAMPS =
      2 /* A segment for each window, for a model that was tuned without them. */
};

typedef struct sixfold_transcribe_options {
  size_t struct_size;
  const char* language; /* A code or an English name, or "auto". By default it is detected, unless the model
                           names one. */
  const char* prompt;   /* Names and a style to follow, as if it came before the audio. */
  int64_t partial_ms;   /* Unless 0, on_segment gets a partial segment after so much new audio. */
  uint64_t flags;       /* SIXFOLD_TRANSCRIBE_... */
} sixfold_transcribe_options;

/* Gives each segment to on_segment as it is found, and reports what `transcribe` prints with --json. There
 * are partial segments only while a pipe keeps it waiting. Any threads may call it on one model. */
SIXFOLD_API sixfold_status sixfold_transcribe(const sixfold_model* model, const sixfold_audio* audio,
                                              const sixfold_transcribe_options* options,
                                              const sixfold_callbacks* callbacks, char** report);

/* The same for one channel of samples, from -1 to 1, as they come. One thread at a time may use it. The whole
 * segments do not depend on how the samples are cut up. A failed or cancelled call may lose some. */
typedef struct sixfold_transcriber sixfold_transcriber;

SIXFOLD_API sixfold_status sixfold_transcriber_create(const sixfold_model* model, int64_t sample_rate,
                                                      const sixfold_transcribe_options* options,
                                                      sixfold_transcriber** transcriber);
/* It gives at most one partial segment, so a caller who falls behind should push all that has come since. */
SIXFOLD_API sixfold_status sixfold_transcriber_push(sixfold_transcriber* transcriber, const float* samples,
                                                    size_t count, const sixfold_callbacks* callbacks);
/* Gives the segments of all the audio so far, as at the end of an utterance. More may be pushed afterwards.
 */
SIXFOLD_API sixfold_status sixfold_transcriber_finish(sixfold_transcriber* transcriber,
                                                      const sixfold_callbacks* callbacks);
SIXFOLD_API void sixfold_transcriber_free(sixfold_transcriber* transcriber);

/* ---- Text to speech ---- */

typedef struct sixfold_speak_options {
  size_t struct_size;
  double speed;        /* From 0.25 to 4 times the voice's own. */
  const char* speaker; /* A name or a number, in a voice that has several. */
  sixfold_optional_int seed;
  sixfold_optional_double noise;          /* How much the sound varies, from 0 to 2. */
  sixfold_optional_double duration_noise; /* And the rhythm. */
  /* "auto" (the default): "espeak" if espeak-ng is there, else an English voice's "lexicon". With "given",
   * the text is phonemes already. */
  const char* phonemes;
} sixfold_speak_options;

/* Gives the speech to on_sound as it is made. Reports seconds, first_audio_ms, total_ms, sample_rate, seed,
 * phonemes and device. Any threads may call it on one model. */
SIXFOLD_API sixfold_status sixfold_speak(const sixfold_model* model, const char* text,
                                         const sixfold_speak_options* options,
                                         const sixfold_callbacks* callbacks, char** report);

/* The same for text that comes in pieces. One thread at a time may use it. The sound does not depend on how
 * the text is cut up. A failed or cancelled call drops the text that is not yet spoken. */
typedef struct sixfold_speaker sixfold_speaker;

SIXFOLD_API sixfold_status sixfold_speaker_create(const sixfold_model* model,
                                                  const sixfold_speak_options* options,
                                                  sixfold_speaker** speaker);
/* Speaks the sentences that this text completes. */
SIXFOLD_API sixfold_status sixfold_speaker_push(sixfold_speaker* speaker, const char* text,
                                                const sixfold_callbacks* callbacks);
/* Speaks the rest, and reports on all that it has spoken. More may be pushed afterwards. */
SIXFOLD_API sixfold_status sixfold_speaker_finish(sixfold_speaker* speaker,
                                                  const sixfold_callbacks* callbacks, char** report);
SIXFOLD_API void sixfold_speaker_free(sixfold_speaker* speaker);

/* Turns one channel of samples into a stream of bytes, at another rate if need be. `format` is "mp3", or with
 * 16 bits "wav" or "pcm". One thread at a time may use it. */
typedef struct sixfold_audio_encoder sixfold_audio_encoder;

SIXFOLD_API sixfold_status sixfold_audio_encoder_create(const char* format, int64_t from_rate,
                                                        int64_t to_rate, sixfold_audio_encoder** encoder);
/* A count of 0 ends the stream. The bytes are the encoder's, and valid until its next call. */
SIXFOLD_API sixfold_status sixfold_audio_encoder_push(sixfold_audio_encoder* encoder, const float* samples,
                                                      size_t count, const char** bytes, size_t* size);
SIXFOLD_API void sixfold_audio_encoder_free(sixfold_audio_encoder* encoder);

/* ---- Speech to speech ---- */

typedef struct sixfold_voice_models {
  const sixfold_model* speech_to_text;
  const sixfold_model* text_generation;
  const sixfold_model* text_to_speech;
} sixfold_voice_models;

typedef struct sixfold_voice_session_options {
  size_t struct_size;
  const char* system; /* By default one that asks for short, plain answers. "" for none. */
  int64_t pause_ms;   /* The silence that ends the user's turn: by default 700. */
  sixfold_optional_int speech_interrupts; /* Whether speech stops an answer. It does, but for a recording. */
  const sixfold_transcribe_options* transcribe;
  const sixfold_generate_options* generate; /* By default at most 400 tokens. The oldest turns make room. */
  const sixfold_speak_options* speak;
} sixfold_voice_session_options;

/* A spoken conversation. It starts no threads. Any may push, finish and interrupt, which return at once,
 * while one at a time responds or reads the history. It is still usable after a failure. */
typedef struct sixfold_voice_session sixfold_voice_session;

SIXFOLD_API sixfold_status sixfold_voice_session_create(const sixfold_voice_models* models,
                                                        int64_t sample_rate,
                                                        const sixfold_voice_session_options* options,
                                                        sixfold_voice_session** session);
/* One channel of samples, from -1 to 1. */
SIXFOLD_API sixfold_status sixfold_voice_session_push(sixfold_voice_session* session, const float* samples,
                                                      size_t count);
/* Ends the user's turn now, as at the end of the audio. More may be pushed afterwards. */
SIXFOLD_API sixfold_status sixfold_voice_session_finish(sixfold_voice_session* session);
/* Stops the answer that is being made or played, as speech would. */
SIXFOLD_API sixfold_status sixfold_voice_session_interrupt(sixfold_voice_session* session);

enum { SIXFOLD_RESPOND_UNTIL_FINISHED = 1 /* Wait for more audio, until sixfold_voice_session_finish(). */ };

/* Answers what has been pushed, through on_voice_event and on_sound. */
SIXFOLD_API sixfold_status sixfold_voice_session_respond(sixfold_voice_session* session, uint64_t flags,
                                                         const sixfold_callbacks* callbacks);
/* A JSON list of {"role", "content"}. */
SIXFOLD_API sixfold_status sixfold_voice_session_history(const sixfold_voice_session* session,
                                                         char** messages);
SIXFOLD_API void sixfold_voice_session_free(sixfold_voice_session* session);

/* A whole conversation with a recording or a pipe. Reports messages, seconds and warning. A thread reads a
 * pipe meanwhile; after a failure, it ends when the pipe next has bytes or closes. */
SIXFOLD_API sixfold_status sixfold_talk(const sixfold_voice_models* models, const sixfold_audio* audio,
                                        const sixfold_voice_session_options* options,
                                        const sixfold_callbacks* callbacks, char** report);

/* ---- Tokenizing, which needs no weights ---- */

typedef struct sixfold_tokenizer sixfold_tokenizer;

/* Of the options, only `template_file` and `base` matter. Any threads may share the tokenizer. */
SIXFOLD_API sixfold_status sixfold_tokenizer_load(const char* model, const sixfold_model_options* options,
                                                  const sixfold_callbacks* callbacks,
                                                  sixfold_tokenizer** tokenizer);
/* {"text", "tokens"}: the prompt that sixfold_session_complete() or sixfold_session_chat() would run. If the
 * template ignores a part of the chat, "notices" says so. */
SIXFOLD_API sixfold_status sixfold_tokenizer_encode(const sixfold_tokenizer* tokenizer, const char* text,
                                                    char** report);
SIXFOLD_API sixfold_status sixfold_tokenizer_encode_chat(const sixfold_tokenizer* tokenizer, const char* chat,
                                                         char** report);
SIXFOLD_API void sixfold_tokenizer_free(sixfold_tokenizer* tokenizer);

/* ---- Compiling and measuring. Each report is what the command of that name prints with --json. ---- */

enum {
  SIXFOLD_COMPILE_VERIFY = 1,           /* Run the bundle's very graphs against reference first. */
  SIXFOLD_COMPILE_NO_WEIGHT_SHARING = 2 /* Larger, but the emulator can load it. */
};

typedef struct sixfold_compile_options {
  size_t struct_size;
  uint64_t flags; /* SIXFOLD_COMPILE_... */
} sixfold_compile_options;

/* Writes a bundle, whole or not at all, and reports on it as sixfold_inspect() does. A SoC as the target
 * means the NPU, whether or not this machine has one. Targets with commas between them each get a folder
 * inside the output, named for their arch, and the report is {"folder", "bundles"}. */
SIXFOLD_API sixfold_status sixfold_compile(const char* model, const char* output_folder,
                                           const sixfold_model_options* model_options,
                                           const sixfold_compile_options* options,
                                           const sixfold_callbacks* callbacks, char** report);

SIXFOLD_API sixfold_status sixfold_inspect(const char* bundle, const sixfold_callbacks* callbacks,
                                           char** report);

typedef struct sixfold_estimate_options {
  size_t struct_size;
  int64_t prompt_tokens; /* By default 512, or the context if that is smaller. */
  double bandwidth_gb_s; /* The memory's peak, for the roofline. By default the SoC's published one. */
  double tops;           /* The NPU's, likewise. */
} sixfold_estimate_options;

/* The roofline and, for a SoC that has one, Qualcomm's cost model: an estimate, not a measurement. */
SIXFOLD_API sixfold_status sixfold_estimate(const char* model, const sixfold_model_options* model_options,
                                            const sixfold_estimate_options* options,
                                            const sixfold_callbacks* callbacks, char** report);

enum {
  SIXFOLD_VERIFY_SAME_WEIGHTS = 1 /* Round the reference's weights as the model's are. */
};

typedef struct sixfold_verify_options {
  size_t struct_size;
  const char* text;        /* For an encoder, a text on each line; a reranker's first is the query. */
  const char* checkpoint;  /* Required when `model` is a bundle: what it was compiled from. */
  const char* logits_file; /* Receives a float32 .npy of [tokens, vocabulary]. */
  int64_t tokens;          /* How many of the text's to use; by default 4096. */
  uint64_t flags;          /* SIXFOLD_VERIFY_... */
  const char* image_file;  /* Compares the vision tower's rows for it. The text is then optional. */
  const char* audio_file;  /* For a model of speech, in place of the text: its first window. */
} sixfold_verify_options;

/* Compares the model on its device with the checkpoint on reference. */
SIXFOLD_API sixfold_status sixfold_verify(const char* model, const sixfold_model_options* model_options,
                                          const sixfold_verify_options* options,
                                          const sixfold_callbacks* callbacks, char** report);

enum {
  SIXFOLD_BENCH_NO_WARM_UP = 1,
  SIXFOLD_BENCH_WITH_CPU = 2 /* Measure the CPU too, after the model's own device. */
};

typedef struct sixfold_bench_options {
  size_t struct_size;
  sixfold_optional_int prompt_tokens;    /* By default 512, or 128 for an encoder; 0 leaves that test out. */
  sixfold_optional_int generated_tokens; /* By default 128; likewise. */
  int64_t depth;                         /* Tokens already in the cache. */
  int64_t repeats;                       /* By default 5. */
  uint64_t flags;                        /* SIXFOLD_BENCH_... */
  const char* sensor; /* Of power: "auto" (the default), "none" or a name. Reading one takes 32 s or more. */
  const char* checkpoint; /* When `model` is a bundle: what it was compiled from, to compare it with. */
} sixfold_bench_options;

SIXFOLD_API sixfold_status sixfold_bench(const char* model, const sixfold_model_options* model_options,
                                         const sixfold_bench_options* options,
                                         const sixfold_callbacks* callbacks, char** report);

/* Correctness, speed, memory and power, on the NPU and the CPU. A part that fails is in the report's
 * "failures", and the call succeeds. `model` may be null for a small default. `output`, unless null, gets the
 * report as Markdown after each part: it is a file that does not exist yet, or a folder to make one in. */
SIXFOLD_API sixfold_status sixfold_bench_report(const char* model, const char* output,
                                                const sixfold_model_options* model_options,
                                                const sixfold_bench_options* options,
                                                const sixfold_callbacks* callbacks, char** report);

/* ---- This machine ---- */

/* Lists the NPUs without opening any. Of the options, these two read only `qnn_dir`. */
SIXFOLD_API sixfold_status sixfold_devices(const sixfold_model_options* options, char** report);
/* Checks the machine, and `bundle` unless it is NULL. A fault is no failure: the report counts them in
 * "faults". */
SIXFOLD_API sixfold_status sixfold_doctor(const char* bundle, const sixfold_model_options* options,
                                          const sixfold_callbacks* callbacks, char** report);

/* ---- Qualcomm's libraries, and the caches ---- */

/* What to show the user before sixfold_qnn_install(). */
SIXFOLD_API sixfold_status sixfold_qnn_licence_notice(char** notice);
/* The folder that sixfold_qnn_install() filled, or SIXFOLD_QNN_MISSING. */
SIXFOLD_API sixfold_status sixfold_qnn_installed(char** folder);
/* Fetches them with pip or uv into SIXFOLD_HOME, unless they are there. */
SIXFOLD_API sixfold_status sixfold_qnn_install(const sixfold_callbacks* callbacks, char** folder);

enum { SIXFOLD_SETUP_NO_DOWNLOAD = 1 /* Fail with SIXFOLD_QNN_MISSING rather than download. */ };

typedef struct sixfold_setup_options {
  size_t struct_size;
  const char* platform; /* Such as "android-arm64". By default that of `from`, else this one. */
  const char* qairt;    /* Such as "2.47". By default that of `from`, else the latest known. */
  const char* from;     /* A wheel, an AAR or an SDK, packed or not, in place of a download. */
  const char* sha256;   /* What that file must have. */
  uint64_t flags;       /* SIXFOLD_SETUP_... */
} sixfold_setup_options;

/* The same for any platform, version and source. Reports what `setup` prints with --json. */
SIXFOLD_API sixfold_status sixfold_qnn_setup(const sixfold_setup_options* options,
                                             const sixfold_callbacks* callbacks, char** report);

typedef struct sixfold_deploy_options {
  size_t struct_size;
  const char* ssh;    /* A destination for ssh. Without one, adb is used. */
  const char* serial; /* Of adb's device. By default ANDROID_SERIAL, or the only one. */
  const char* tools;  /* Sixfold's unpacked package for the device. By default one beside this library's. */
  const char* folder; /* On the device. */
} sixfold_deploy_options;

/* Copies the tools, Qualcomm's libraries and, unless `model` is null, its bundle to a phone or a board, and
 * runs doctor there. A fault is no failure. Reports what `deploy` prints with --json. */
SIXFOLD_API sixfold_status sixfold_deploy(const char* model, const sixfold_model_options* model_options,
                                          const sixfold_deploy_options* options,
                                          const sixfold_callbacks* callbacks, char** report);

/* Names the two files to load in this process, in place of a folder's libQnnHtp and libQnnSystem. Call it
 * before any model is loaded. A bare name is looked for in LD_LIBRARY_PATH, the current folder, `qnn_dir`'s
 * default and the system's folders. Reports the paths, as "backend" and "system", and the "device" that they
 * drive here: "npu", or "emulator" on x86 with no NPU. */
SIXFOLD_API sixfold_status sixfold_qnn_use_libraries(const char* backend, const char* system, char** report);

/* Downloads the latest commit of a Hugging Face id. Of a repository of bundles it takes the folder for this
 * machine, or for the options' `target` or `device`. */
SIXFOLD_API sixfold_status sixfold_cache_pull(const char* model, const sixfold_model_options* options,
                                              const sixfold_callbacks* callbacks, char** report);
SIXFOLD_API sixfold_status sixfold_cache_list(char** report);

enum { SIXFOLD_REMOVE_KEEP_DOWNLOAD = 1 };

/* Removes a model's cached bundles, calibrations and download; never a folder of the user's own. */
SIXFOLD_API sixfold_status sixfold_cache_remove(const char* model, uint64_t flags,
                                                const sixfold_callbacks* callbacks, char** report);

#ifdef __cplusplus
}
#endif

#endif
