/* Streams a model's continuation of a text.
 *
 *   example_generate HuggingFaceTB/SmolLM2-135M-Instruct "The capital of France is"
 */
#include <stdio.h>

#include <sixfold/sixfold.h>

static bool print_text(void* stream, const char* text, size_t size) {
  return fwrite(text, 1, size, stream) == size && fflush(stream) == 0; /* False cancels. */
}

static void print_notice(void* user, const char* message) {
  (void)user;
  fprintf(stderr, "%s\n", message);
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: %s MODEL TEXT\n", argv[0]);
    return 2;
  }
  const sixfold_callbacks callbacks = {
      .struct_size = sizeof callbacks, .user = stdout, .on_notice = print_notice, .on_text = print_text};
  const sixfold_generate_options options = {
      .struct_size = sizeof options, .max_tokens = {true, 32}, .temperature = {true, 0.0}};

  sixfold_model* model = NULL;
  sixfold_session* session = NULL;
  sixfold_answer* answer = NULL;
  sixfold_status status = sixfold_model_load(argv[1], NULL, &callbacks, &model);
  if (status == SIXFOLD_OK) status = sixfold_session_create(model, &session);
  if (status == SIXFOLD_OK)
    status = sixfold_session_complete(session, argv[2], &options, &callbacks, &answer);

  if (status == SIXFOLD_OK) {
    printf("\n");
    fprintf(stderr, "%zu tokens; stop reason: %s\n", answer->token_count, answer->stop_reason);
  } else {
    fprintf(stderr, "error: %s\n  remedy: %s\n", sixfold_error_cause(), sixfold_error_remedy());
  }
  sixfold_answer_free(answer);
  sixfold_session_free(session);
  sixfold_model_free(model);
  return status == SIXFOLD_OK ? 0 : 1;
}
