package org.sixfold;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** One turn of a chat. */
public final class Message {
  public final String role;
  public final String text;
  final List<byte[]> images;
  private final List<ToolCall> toolCalls;

  Message(String role, String text, List<byte[]> images, List<ToolCall> toolCalls) {
    this.role = role;
    this.text = Objects.requireNonNull(text);
    this.images = images;
    this.toolCalls = toolCalls;
  }

  public static Message system(String text) {
    return new Message("system", text, List.of(), List.of());
  }

  /** Each image is the bytes of a PNG, JPEG, WebP or GIF. */
  public static Message user(String text, byte[]... images) {
    for (byte[] image : images) {
      if (image.length == 0) throw new SixfoldException("bad_input", "a picture is empty", "leave it out");
    }
    return new Message("user", text, List.of(images), List.of());
  }

  public static Message assistant(String text) {
    return new Message("assistant", text, List.of(), List.of());
  }

  /** What a tool gave. */
  public static Message tool(String text) {
    return new Message("tool", text, List.of(), List.of());
  }

  Map<String, Object> toMap() {
    List<Object> parts = new ArrayList<>(Collections.nCopies(images.size(), Map.of("type", "image")));
    parts.add(Map.of("type", "text", "text", text));
    Map<String, Object> turn = new LinkedHashMap<>(Map.of("role", role));
    turn.put("content", images.isEmpty() ? text : parts);
    List<Object> calls = new ArrayList<>();
    for (ToolCall call : toolCalls) {
      calls.add(
          Map.of("type", "function", "function", Map.of("name", call.name, "arguments", call.arguments)));
    }
    if (!calls.isEmpty()) turn.put("tool_calls", calls);
    return turn;
  }
}
