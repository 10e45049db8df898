// The server's routes. Their paths are relative, so the page also works under a proxy's prefix.

export class ServerError extends Error {
  constructor(body, status) {
    super(body?.error?.message ?? `The server answered with status ${status}.`);
    this.status = status;
    this.code = body?.error?.code;
  }
}

export function setKey(key) {
  sessionStorage.setItem("key", key);
}

async function request(path, body, signal) {
  const key = sessionStorage.getItem("key");
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(`v1/${path}`, { method: body ? "POST" : "GET", headers, body, signal }).catch((error) => {
    throw signal?.aborted ? error : new Error("The server cannot be reached. Check that it is still running.");
  });
  if (!response.ok) throw new ServerError(await response.json().catch(() => null), response.status);
  return response;
}

export async function listModels() {
  return (await (await request("models")).json()).data;
}

// Yields each event of an answer.
export async function* chat(model, messages, signal) {
  const response = await request("chat/completions", { model, messages, stream: true }, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const { value, done } = await reader.read();
    if (done) throw new Error("The answer broke off. Check that the server is still running.");
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const line of lines.filter((one) => one.startsWith("data:"))) {
      if (line.slice(5).trim() === "[DONE]") return;
      const event = JSON.parse(line.slice(5));
      if (event.error) throw new ServerError(event);
      yield event;
    }
  }
}

export async function transcribe(model, wav) {
  const form = new FormData();
  form.append("model", model);
  form.append("file", wav, "speech.wav");
  return (await (await request("audio/transcriptions", form)).json()).text;
}

// 16-bit samples at 24 kHz.
export async function speak(model, input, signal) {
  return new Int16Array(await (await request("audio/speech", { model, input, response_format: "pcm" }, signal)).arrayBuffer());
}
