package org.sixfold;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;

/** Writes JSON. Android and the desktop have no library for it in common. */
final class Json {
  /** Text that is JSON already. */
  static final class Raw {
    final String text;

    Raw(String text) {
      this.text = text;
    }
  }

  private Json() {}

  static String of(Object value) {
    if (value instanceof Raw) return ((Raw) value).text;
    if (value instanceof Options) return of(((Options) value).values);
    if (value instanceof List) {
      StringJoiner items = new StringJoiner(",", "[", "]");
      for (Object item : (List<?>) value) items.add(of(Objects.requireNonNull(item, "a list has a null")));
      return items.toString();
    }
    if (value instanceof Map) {
      StringJoiner members = new StringJoiner(",", "{", "}");
      ((Map<?, ?>) value).forEach((key, item) -> members.add(quote(key.toString()) + ":" + of(item)));
      return members.toString();
    }
    if (value instanceof Double && !Double.isFinite((Double) value)) {
      throw new SixfoldException("invalid_argument", "an option is " + value, "give a finite number");
    }
    boolean isBare = value == null || value instanceof Number || value instanceof Boolean;
    return isBare ? String.valueOf(value) : quote(value.toString());
  }

  private static String quote(String text) {
    StringBuilder out = new StringBuilder("\"");
    for (char letter : text.toCharArray()) {
      if (letter < ' ' || letter == '"' || letter == '\\') {
        out.append(String.format("\\u%04x", (int) letter));
      } else {
        out.append(letter);
      }
    }
    return out.append('"').toString();
  }
}
