#include "server.h"

#include <algorithm>
#include <array>
#include <ctime>

#include "common/format.h"
#include "gate.h"
#include "http_server.h"
#include "json_body.h"
#include "page.h"
#include "routes.h"
#include "upstream.h"

namespace server {
namespace {

constexpr uint64_t json_limit = 64'000'000, upload_limit = 200'000'000;
constexpr std::string_view model_path = "/v1/models/";

struct Route {
  std::string_view path;
  const char* task;
  void (*run)(Call&);
  uint64_t limit = json_limit;
};
constexpr std::array<Route, 7> routes = {{
    {"/v1/chat/completions", "text-generation", chat_completions},
    {"/v1/completions", "text-generation", completions},
    {"/v1/embeddings", "embedding", embeddings},
    {"/v1/rerank", "reranking", rerank},
    {"/v1/audio/transcriptions", "speech-to-text", transcriptions, upload_limit},
    {"/v1/audio/translations", "speech-to-text", translations, upload_limit},
    {"/v1/audio/speech", "text-to-speech", speech},
}};

const Route* find_route(const std::string& path) {
  const auto* found = std::ranges::find(routes, path, &Route::path);
  return found != routes.end() ? found : nullptr;
}

const PageFile* find_file(const std::string& path) {
  for (const PageFile& file : page_files())
    if (path == (file.name == "index.html" ? "/" : "/" + std::string(file.name))) return &file;
  return nullptr;
}

// For the log and the metrics, which must not hold what a client wrote. Empty if there is no such route.
std::string route_name(const std::string& path) {
  if (path.starts_with(model_path)) return "/v1/models/{model}";
  const bool is_known = find_route(path) != nullptr || find_file(path) != nullptr || path == "/v1/models" ||
                        path == "/health" || path == "/metrics";
  return is_known ? path : "";
}

void send_file(const PageFile& file, Reply& reply) {
  reply.set_header(
      "Content-Security-Policy",
      "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; "
      "base-uri 'none'; form-action 'none'; frame-ancestors 'none'");
  reply.set_header("Referrer-Policy", "no-referrer");
  reply.set_header("Cache-Control", "no-cache");
  const std::string type = file.name.ends_with(".js")    ? "text/javascript"
                           : file.name.ends_with(".css") ? "text/css"
                           : file.name.ends_with(".svg") ? "image/svg+xml"
                                                         : "text/html";
  reply.send(200, type + "; charset=utf-8", std::string(file.bytes));
}

// A form has only strings, and lists as "name[]".
Json form_fields(const std::vector<FormPart>& form) {
  Json fields = Json::object();
  for (const auto& [name, file_name, bytes] : form) {
    if (name.ends_with("[]")) {
      Json& list = fields[name.substr(0, name.size() - 2)];
      if (!list.is_array()) list = Json::array();
      list.push_back(bytes);
    } else if (name == "temperature" || name == "stream") {
      const Json value = cli::parse_leniently(lower_case(bytes.substr(0, 32)), name);
      fields[name] = value.is_discarded() ? Json(bytes) : value;
    } else if (name != "file") {
      fields[name] = bytes;
    }
  }
  return fields;
}

}  // namespace

class Server::Parts {
 public:
  Parts(const Options& options, Log log, const sixfold::Callbacks& callbacks)
      : options_(options),
        log_(std::move(log)),
        gate_(options),
        upstreams_(Upstream::all_of(options)),
        store_(options, log_, is_stopping_),
        queue_(options.queue),
        http_({[this](const Request& request, Reply& reply) { return admit(request, reply); },
               [this](Request& request, Reply& reply) { handle(request, reply); },
               [this](const Request& request, int status, double seconds) {
                 record(request, status, seconds);
               }},
              {std::chrono::seconds(options.timeout_s),
               std::chrono::milliseconds(std::llround(1000 * options.keep_alive_s))},
              /*most_connections=*/options.queue + 512),
        port_(http_.bind(options.host, static_cast<int>(options.port))) {
    catalog_.emplace(options, callbacks);
    for (const Offer& offer : catalog_->listed())
      if (find_upstream(offer.name) != nullptr)
        throw sixfold::Error(SIXFOLD_INVALID_ARGUMENT,
                             in_quotes(offer.name) + " is both a model and an upstream",
                             "give the model another name, as NAME=MODEL");
    for (const Offer& offer : catalog_->listed())
      if (!options.lazy && store_.has_room_for(offer)) store_.take(offer, nullptr, &callbacks);
  }
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts() { is_stopping_ = true; }

  std::string start() {
    http_.start();
    const bool is_v6 = options_.host.find(':') != std::string::npos;
    return "http://" + (is_v6 ? "[" + options_.host + "]" : options_.host) + ":" + std::to_string(port_);
  }
  void drain() { is_draining_ = true; }
  bool is_idle() const { return http_.is_idle(); }

 private:
  const Upstream* find_upstream(const std::string& name) const {
    const auto found = std::ranges::find(upstreams_, name, &Upstream::name);
    return found != upstreams_.end() ? &*found : nullptr;
  }

  uint64_t admit(const Request& request, Reply& reply) const {
    reply.set_header("X-Request-Id", new_id("req_"));
    reply.set_header("X-Content-Type-Options", "nosniff");
    gate_.check_source(request, reply);
    if (request.method == "OPTIONS") return 0;
    if (request.path != "/health" && find_file(request.path) == nullptr) gate_.check_key(request);
    if (route_name(request.path).empty())
      throw ApiError(404, "unknown_url", "this server has no route " + in_quotes(request.path),
                     request.path.starts_with("/v1/")
                         ? "docs/server.md lists those that it has; to chat, use /v1/chat/completions"
                         : "end the base URL with /v1; docs/server.md lists the routes");
    const Route* route = find_route(request.path);
    const std::string method = route != nullptr ? "POST" : "GET";
    if ((request.method == "HEAD" ? "GET" : request.method) != method) {
      reply.set_header("Allow", method);
      throw ApiError(405, "wrong_method", "this route does not take " + request.method, "use " + method);
    }
    if (is_draining_)
      throw ApiError(503, "draining", "the server is stopping", "try another, or again later");
    return route != nullptr ? route->limit : 0;
  }

  void handle(const Request& request, Reply& reply) {
    try {
      if (request.method == "OPTIONS") return reply.send(204, "", "");
      if (const Route* route = find_route(request.path)) return run(*route, request, reply);
      if (const PageFile* file = find_file(request.path)) return send_file(*file, reply);
      if (request.path == "/health") return reply.send_json({{"status", "ok"}});
      if (request.path == "/metrics")
        return reply.send(200, "text/plain; version=0.0.4; charset=utf-8", figures());
      if (request.path == "/v1/models") return reply.send_json(list_models());
      const std::string name = request.path.substr(model_path.size());
      const Upstream* upstream = find_upstream(name);
      reply.send_json(upstream != nullptr ? describe(*upstream) : describe(catalog_->find(name, "")));
    } catch (...) {
      const ApiError error = ApiError::current();
      // A refusal may quote the prompt.
      if (error.status >= 500 && !reply.is_abandoned())
        log_("error: " + error.cause + "\n  remedy: " + error.remedy);
      error.send(reply);
    }
  }

  void run(const Route& route, const Request& request, Reply& reply) {
    const Json body = route.limit == upload_limit ? form_fields(request.form) : parse_body(request.body);
    Fields fields(body);
    const std::string name = fields.text("model").value_or("");
    if (const Upstream* upstream = find_upstream(name)) {
      constexpr size_t most_forwarded = 256;
      const Queue::Turn turn = queue_.wait("upstream " + name, most_forwarded, request.address, reply);
      return upstream->forward(request, reply, own_name_);
    }
    const Offer offer = catalog_->find(name, route.task);
    reply.set_header("X-Sixfold-Device", offer.device);
    Call call{request, fields, reply, offer, options_, store_, queue_, metrics_, log_};
    route.run(call);
  }

  Json model_entry(const std::string& name, const char* owner) const {
    return {{"id", name}, {"object", "model"}, {"created", started_}, {"owned_by", owner}};
  }

  Json describe(const Upstream& upstream) const {
    Json entry = model_entry(upstream.name(), "upstream");
    entry["upstream"] = upstream.url();
    return entry;
  }

  Json describe(const Offer& offer) const {
    const auto [is_loaded, about] = store_.status(offer);
    const Json& context = about.is_null() ? offer.context : about["context"];
    Json entry = model_entry(offer.name, "sixfold");
    // Plug-ins know the context by either name.
    entry.update({{"task", offer.task},
                  {"device", offer.device},
                  {"loaded", is_loaded},
                  {"context_length", context},
                  {"max_model_len", context}});
    for (const char* key : {"vision", "fills_in_middle", "dimensions", "speaker_names"})
      if (about.contains(key)) entry[key] = about[key];
    return entry;
  }

  Json list_models() {
    Json data = Json::array();
    for (const Offer& offer : catalog_->all())
      if (find_upstream(offer.name) == nullptr) data.push_back(describe(offer));
    for (const Upstream& upstream : upstreams_) data.push_back(describe(upstream));
    return {{"object", "list"}, {"data", data}};
  }

  std::string figures() {
    const auto set = [&](const char* name, const char* help, size_t value) {
      metrics_.set({name, "gauge", help}, {}, static_cast<double>(value));
    };
    const auto [running, waiting] = queue_.counts();
    set("requests_running", "Requests that have their turn.", running);
    set("requests_waiting", "Requests in the queue.", waiting);
    set("model_memory_bytes", "What the loaded models and their sessions are reckoned to take.",
        store_.used_bytes());
    return metrics_.text();
  }

  void record(const Request& request, int status, double seconds) {
    const std::string route = route_name(request.path).empty() ? "other" : route_name(request.path);
    metrics_.add({"requests_total", "counter", "Requests that have ended; 499 if the client left."},
                 {{"route", route}, {"status", std::to_string(status)}});
    if (find_route(request.path) == nullptr && status < 400) return;
    metrics_.observe({"request_seconds", "histogram", "From a request to the end of its response."},
                     {{"route", route}}, seconds);
    log_(request.address + " " + route + " " + std::to_string(status) + " " + cli::format_fixed(seconds, 3) +
         " s");
  }

  const Options& options_;
  Log log_;
  std::string own_name_ = new_id("sixfold-");
  int64_t started_ = std::time(nullptr);
  std::atomic<bool> is_draining_ = false;
  std::atomic<bool> is_stopping_ = false;
  Gate gate_;
  std::vector<Upstream> upstreams_;
  std::optional<Catalog> catalog_;
  ModelStore store_;
  Queue queue_;
  Metrics metrics_;
  HttpServer http_;  // After all that its handlers use, so that it ends first.
  int port_;
};

Server::Server(const Options& options, Log log, const sixfold::Callbacks& while_loading)
    : parts_(std::make_unique<Parts>(options, std::move(log), while_loading)) {}
Server::~Server() = default;

std::string Server::start() { return parts_->start(); }
void Server::drain() { parts_->drain(); }
bool Server::is_idle() const { return parts_->is_idle(); }

}  // namespace server
