import java.io.File;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;
import java.util.concurrent.*;
import org.sixfold.*;

/** `Tasks TASK MODEL...` uses the binding on the files in the current folder, and prints NAME=VALUE lines. */
public final class Tasks {
  /** Keeps all that it hears. */
  static class Heard extends Listener {
    final List<String> pieces = new ArrayList<>(), events = new ArrayList<>(), notices = new ArrayList<>();
    final ByteBuffer sound = ByteBuffer.allocate(1 << 24).order(ByteOrder.LITTLE_ENDIAN);

    @Override
    public void onText(String text) {
      pieces.add(text);
    }

    @Override
    public void onSegment(Segment segment) {
      if (!segment.isPartial) pieces.add(segment.text);
    }

    @Override
    public void onSound(float[] samples, int sampleRate) {
      pieces.add("");
      for (float sample : samples) sound.putFloat(sample);
    }

    @Override
    public void onVoiceEvent(VoiceEvent event) {
      if (!event.type.equals("text")) events.add(event.type);
    }

    @Override
    public void onNotice(String message) {
      notices.add(message);
    }
  }

  static class Cancelling extends Heard {
    @Override
    public void onText(String text) {
      super.onText(text);
      cancel();
    }

    @Override
    public void onSound(float[] samples, int sampleRate) {
      onText("");
    }

    @Override
    public void onSegment(Segment segment) {
      onText("");
    }
  }

  static void show(String name, Object value) {
    System.out.println(name + "="
        + Base64.getEncoder().encodeToString(String.valueOf(value).getBytes(StandardCharsets.UTF_8)));
  }

  static void showFailure(String name, Runnable work) {
    try {
      work.run();
    } catch (RuntimeException error) {
      show(name,
          error instanceof SixfoldException ? ((SixfoldException) error).status + ": " + error.getMessage()
                                            : error);
    }
  }

  static float[] samples() throws Exception {
    ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(Path.of("samples"))).order(ByteOrder.LITTLE_ENDIAN);
    float[] all = new float[bytes.capacity() / 4];
    bytes.asFloatBuffer().get(all);
    return all;
  }

  static void save(Heard heard) throws Exception {
    Files.write(Path.of("sound"), Arrays.copyOf(heard.sound.array(), heard.sound.position()));
  }

  static void chat(String name, String prompt) throws Exception {
    showFailure("absent", () -> new LanguageModel("./absent"));
    showFailure("wrong task", () -> new Embedder(name));
    LanguageModel model = new LanguageModel(name, new ModelOptions().device("cpu").context(512), null);
    Session session = model.newSession();
    show("device", model.device());
    model.close();
    showFailure("closed", model::newSession);

    List<Message> chat = new ArrayList<>(List.of(Message.user(prompt)));
    GenerateOptions greedy = new GenerateOptions().temperature(0).maxTokens(24);
    Heard heard = new Heard();
    Answer answer = session.chat(chat, greedy, heard);
    show("text", answer.text);
    show("tokens", Arrays.toString(answer.tokens));
    show("streamed", String.join("", heard.pieces));
    chat.addAll(List.of(answer.message(), Message.user("Why?")));
    show("reused", session.chat(chat, greedy, null).reusedTokens);
    show("json",
        session.chat(chat, new GenerateOptions().jsonSchema("{\"const\": \"\uD83D\uDE00\"}"), null).text);
    String tools = "[{\"type\": \"function\", \"function\": {\"name\": \"clock\"}}]";
    Answer called = session.chat(
        chat.subList(0, 1), tools, null, new GenerateOptions().toolName("clock").maxTokens(99), null);
    show("called", called.toolCalls.get(0).name);
    chat.addAll(List.of(called.message(), Message.tool("noon")));
    show("after call", session.chat(chat, tools, Map.of(), greedy, null).tokens.length);
    // Neither arguments that were cut short nor any other object's text may break the chat's JSON.
    for (int count = Math.max(called.tokens.length - 18, 1); count < called.tokens.length; ++count) {
      GenerateOptions few = new GenerateOptions().toolName("clock").maxTokens(count);
      Message cut = session.chat(chat.subList(0, 1), tools, null, few, null).message();
      session.chat(List.of(chat.get(0), cut, Message.tool("noon")), tools,
          Map.of("a", new StringBuilder("b c")), new GenerateOptions().maxTokens(1), null);
    }

    GenerateOptions endless = new GenerateOptions().ignoreEndOfText(true).temperature(0);
    show("by listener", session.complete(prompt, endless, new Cancelling()).stopReason);
    Map<String, Runnable> actions = new LinkedHashMap<>();
    actions.put("by thread", () -> CompletableFuture.runAsync(session::cancel).join());
    actions.put("by interrupt", Thread.currentThread()::interrupt);
    actions.put("by throwing", () -> Integer.parseInt("mine"));
    actions.put("nested", () -> session.complete("a", greedy, null));
    actions.put("by closing", session::close);
    actions.forEach((how, action) -> {
      Listener acting = new Listener() {
        @Override
        public void onText(String text) {
          action.run();
        }
      };
      showFailure(how, () -> show(how, session.complete(prompt, endless, acting).stopReason));
      Thread.interrupted();
    });
  }

  static void see(String name, String prompt) throws Exception {
    try (LanguageModel model = new LanguageModel(name); Session session = model.newSession()) {
      Message asked = Message.user(prompt, Files.readAllBytes(Path.of("picture.png")));
      GenerateOptions options = new GenerateOptions().temperature(0).maxTokens(12).maxTiles(1);
      show("text", session.chat(List.of(asked), options, null).text);
    }
  }

  static void embed(String embedder, String reranker, String prompt) {
    try (Embedder model = new Embedder(embedder); Reranker judge = new Reranker(reranker)) {
      List<String> texts = List.of(prompt, "Paris is the capital of France.");
      show("vectors", Arrays.deepToString(model.embed(texts, null, null)));
      show("scores", Arrays.toString(judge.rerank("Where is Paris?", texts, null, null)));
      Heard heard = new Heard();
      model.embed(List.of("word ".repeat(2000)), null, heard);
      show("notices", heard.notices);
      showFailure("long",
          () -> model.embed(List.of("word ".repeat(2000)), new EmbedOptions().refuseLongTexts(true), null));
    }
  }

  static void transcribe(String name) throws Exception {
    try (Transcriber model = new Transcriber(name); TranscriberStream stream = model.newStream(16000, null)) {
      show("file", model.transcribe(new File("a.wav"), null, null).text);
      show("bytes", model.transcribe(Files.readAllBytes(Path.of("a.wav")), null, null).segments.get(0).text);
      Heard heard = new Heard();
      float[] all = samples();
      for (int at = 0; at < all.length; at += 999)
        stream.push(Arrays.copyOfRange(all, at, Math.min(all.length, at + 999)), heard);
      stream.finish(heard);
      show("streamed", String.join("", heard.pieces));
      showFailure("cancelled", () -> model.transcribe(new File("a.wav"), null, new Cancelling()));
    }
  }

  static void speak(String name, String prompt) throws Exception {
    try (Voice voice = new Voice(name)) {
      Heard heard = new Heard();
      voice.speak(prompt, new SpeakOptions().seed(5).speed(1.25), heard);
      save(heard);
      show("rate", voice.sampleRate());
      show("pieces", heard.pieces.size());
      showFailure("cancelled", () -> voice.speak(prompt, null, new Cancelling()));
    }
  }

  static void talk(String ears, String mind, String mouth) throws Exception {
    VoiceSessionOptions options = new VoiceSessionOptions()
                                      .system("Be brief.")
                                      .generate(new GenerateOptions().temperature(0).maxTokens(16));
    try (Transcriber transcriber = new Transcriber(ears); LanguageModel model = new LanguageModel(mind);
        Voice voice = new Voice(mouth)) {
      new VoiceSession(transcriber, model, voice, 16000, null).close();
      VoiceSession session = new VoiceSession(transcriber, model, voice, 16000, options);
      Heard heard = new Heard();
      CompletableFuture<Void> responding =
          CompletableFuture.runAsync(() -> session.respondUntilFinished(heard));
      session.push(samples());
      session.finish();
      responding.get();
      save(heard);
      show("events", heard.events);
      for (Message message : session.history()) show(message.role, message.text);

      Heard interrupting = new Heard() {
        @Override
        public void onSound(float[] samples, int sampleRate) {
          session.interrupt();
        }
      };
      session.push(samples());
      session.finish();
      session.respondUntilFinished(interrupting);
      show("interrupted", interrupting.events);
      responding =
          CompletableFuture.runAsync(() -> showFailure("late", () -> session.respondUntilFinished(null)));
      Thread.sleep(200);
      session.close();
      responding.get();
    }
  }

  public static void main(String[] words) throws Exception {
    String prompt = Files.readString(Path.of("prompt"));
    Sixfold.useFolder(new File(System.getenv("SIXFOLD_HOME")));
    if (words[0].equals("chat")) chat(words[1], prompt);
    if (words[0].equals("see")) see(words[1], prompt);
    if (words[0].equals("embed")) embed(words[1], words[2], prompt);
    if (words[0].equals("transcribe")) transcribe(words[1]);
    if (words[0].equals("speak")) speak(words[1], prompt);
    if (words[0].equals("talk")) talk(words[1], words[2], words[3]);
    if (words[0].equals("doctor"))
      show("faults", Sixfold.doctor().get("faults") + " in " + Sixfold.version());
  }
}
