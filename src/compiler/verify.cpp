#include "compiler/verify.h"

#include <algorithm>
#include <cmath>

namespace sixfold {
namespace {

constexpr int64_t window_tokens = 512;

double log_sum_exp(std::span<const float> logits) {
  const float largest = std::ranges::max(logits);
  double total = 0;
  for (const float logit : logits) total += std::exp(logit - largest);
  return largest + std::log(total);
}

struct RowScore {
  double kl = 0;  // From the expected distribution to the actual one, in nats.
  bool same_top = false;
  double cosine = 0;
};

RowScore score_row(std::span<const float> expected, std::span<const float> actual) {
  const double expected_total = log_sum_exp(expected), actual_total = log_sum_exp(actual);
  double kl = 0, product = 0, expected_square = 0, actual_square = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const double e = expected[i], a = actual[i], log_share = e - expected_total;
    kl += std::exp(static_cast<float>(log_share)) * (log_share - (a - actual_total));
    product += e * a;
    expected_square += e * e;
    actual_square += a * a;
  }
  const double lengths = std::sqrt(expected_square * actual_square);
  return {.kl = std::max(kl, 0.0),
          .same_top = std::ranges::max_element(expected) - expected.begin() ==
                      std::ranges::max_element(actual) - actual.begin(),
          .cosine = lengths > 0 ? product / lengths : static_cast<double>(expected_square == actual_square)};
}

struct Totals {
  double rows = 0;
  double kl = 0;
  double same_top = 0;
  double min_cosine = 1;

  void add(const RowScore& row) {
    rows += 1;
    kl += row.kl;
    same_top += row.same_top ? 1 : 0;
    min_cosine = std::min(min_cosine, row.cosine);
  }
};

// NumPy's format, version 1.0: a magic string, the header's length, and a header padded to a multiple of 64
// bytes.
std::string npy_header(int64_t rows, int64_t columns) {
  constexpr size_t size = 128, prefix = 10;
  std::string header =
      cat(std::string_view("\x93NUMPY\x01\x00", 8), static_cast<char>(size - prefix), '\0',
          "{'descr': '<f4', 'fortran_order': False, 'shape': (", rows, ", ", columns, "), }");
  header.resize(size - 1, ' ');
  return header + "\n";
}

}  // namespace

Json compare_decoders(Decoder& decoder, Decoder& reference, const Windows& windows, const Path& logits_file,
                      const Observer& observer, const FillMemory& fill_memory) {
  const auto start_session = [&](Decoder& of) {
    std::unique_ptr<Session> session = of.new_session();
    fill_memory ? fill_memory(of, *session) : remember_sample(*session);
    return session;
  };
  const int64_t vocabulary = decoder.vocabulary(), total = token_count(windows);
  std::optional<AtomicFile> saved;
  if (!logits_file.empty()) saved.emplace(logits_file).writer().write(npy_header(total, vocabulary));

  Totals all, second_halves;
  std::vector<float> expected;
  for (const std::vector<Token>& part : windows) {
    const auto start = static_cast<int64_t>(all.rows);
    const auto report = [&](int64_t done) {
      observer.progress({"Comparing with the reference", static_cast<uint64_t>(start + done),
                         static_cast<uint64_t>(total)});
      return true;
    };
    expected.clear();
    reference.run(
        *start_session(reference), part, Wanted::all,
        [&](int64_t /*index*/, std::span<float> logits) {
          expected.insert(expected.end(), logits.begin(), logits.end());
        },
        [&](int64_t done) { return report(done / 2); });
    const auto compare = [&](int64_t index, std::span<float> logits) {
      const RowScore score = score_row(std::span(expected).subspan(index * vocabulary, vocabulary), logits);
      all.add(score);
      if (index >= std::ssize(part) / 2) second_halves.add(score);
      if (saved) saved->writer().write(std::as_bytes(logits));
    };
    decoder.run(*start_session(decoder), part, Wanted::all, compare,
                [&](int64_t done) { return report((std::ssize(part) + done) / 2); });
  }
  if (saved) saved->publish();
  return Json::object({{"device", name_of(decoder.device())},
                       {"tokens", total},
                       {"kl", second_halves.kl / second_halves.rows},
                       {"top1", second_halves.same_top / second_halves.rows},
                       {"min_cosine", all.min_cosine},
                       {"kl_all_rows", all.kl / all.rows},
                       {"top1_all_rows", all.same_top / all.rows}});
}

Json verify_decoder(Decoder& decoder, const DecoderSource& source, std::span<const Token> tokens,
                    const Path& logits_file, int threads, const Observer& observer) {
  if (tokens.empty())
    throw Error(Code::bad_input, {.cause = "the text has no tokens to compare",
                                  .remedy = "give --text a file that holds some text"});
  if (source.model().vocabulary != decoder.vocabulary())
    throw Error(Code::invalid_argument,
                {.cause = cat("the bundle has ", decoder.vocabulary(), " logits and the checkpoint ",
                              source.model().vocabulary),
                 .remedy = "compare a bundle with the checkpoint that it was compiled from"});
  const size_t window = std::min({window_tokens, decoder.context(), source.context()});
  Windows windows;
  for (size_t start = 0; start < tokens.size(); start += window) {
    const auto part = tokens.subspan(start, std::min(window, tokens.size() - start));
    windows.emplace_back(part.begin(), part.end());
  }
  return compare_decoders(decoder, *source.reference_decoder(threads), windows, logits_file, observer);
}

}  // namespace sixfold
