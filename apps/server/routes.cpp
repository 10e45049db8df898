#include "routes.h"

#include <algorithm>
#include <random>

namespace server {

const ModelStore::Loaded& Call::take_model() {
  const std::string client = request.address + " " + fields.text("user").value_or("").substr(0, 256);
  fields.refuse_the_rest();
  turn = queue.wait(offer.source, options.parallel, client, reply);
  loaded = store.take(offer, &reply);
  reply.require_wanted();
  reply.set_header("X-Sixfold-Device", loaded->about["device"]);
  return *loaded;
}

sixfold::Callbacks Call::callbacks() {
  return {.on_progress = [this](const sixfold_progress&) { return !reply.is_abandoned(); },
          .on_notice = [this](std::string_view notice) { warn(notice); }};
}

void Call::warn(std::string_view notice) {
  constexpr size_t most = 5, longest = 500;  // Proxies allow about 4 KB of headers.
  constexpr std::string_view label = "Warning: ";
  const std::string line(notice.substr(notice.starts_with(label) ? label.size() : 0, longest));
  if (warnings.size() == most || std::ranges::count(warnings, line) > 0) return;
  warnings.push_back(line);
  reply.set_header("X-Sixfold-Warning", warning());
  if (offer.task != "text-to-speech") log(offer.name + ": " + line);  // A voice's quote the user's text.
}

std::string Call::warning() const {
  std::string all;
  for (const std::string& line : warnings) all += (all.empty() ? "" : " | ") + line;
  return all;
}

Json Call::served_by() const {
  Json about = {{"device", loaded->about["device"]}};
  if (!warnings.empty()) about["warning"] = warning();
  return about;
}

void Call::count_prompt_tokens(int64_t tokens) const {
  metrics.add({"prompt_tokens_total", "counter", "Tokens of prompts, cached ones included."},
              {{"model", offer.name}}, static_cast<double>(tokens));
}

std::string new_id(const std::string& start) {
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
  std::random_device source;
  std::mt19937_64 random(uint64_t{source()} << 32 | source());
  std::string id = start;
  for (int i = 0; i < 24; ++i) id += letters[random() % letters.size()];
  return id;
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    uint32_t bits = 0;
    for (size_t i = 0; i < 3; ++i) bits = bits << 8 | (i < group.size() ? static_cast<uint8_t>(group[i]) : 0);
    for (size_t i = 0; i < 4; ++i) text += i <= group.size() ? digits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

}  // namespace server
