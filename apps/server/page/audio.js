// The microphone, and spoken replies.

import { speak } from "./api.js";

const HEARD_RATE = 16000;
const SPOKEN_RATE = 24000;

function wav(samples) {
  const header = new DataView(new ArrayBuffer(44));
  const write = (at, text) => [...text].forEach((letter, index) => header.setUint8(at + index, letter.charCodeAt(0)));
  write(0, "RIFF");
  write(8, "WAVEfmt ");
  write(36, "data");
  const wide = { 4: 36 + samples.byteLength, 16: 16, 24: HEARD_RATE, 28: 4 * HEARD_RATE, 40: samples.byteLength };
  for (const [at, value] of Object.entries(wide)) header.setUint32(Number(at), value, true);
  const narrow = { 20: 3, 22: 1, 32: 4, 34: 32 }; // One channel of floats.
  for (const [at, value] of Object.entries(narrow)) header.setUint16(Number(at), value, true);
  return new Blob([header, samples], { type: "audio/wav" });
}

// Returns a function that stops, and gives the recording. Browsers record in Opus, which the server cannot read.
export async function record() {
  if (!navigator.mediaDevices) throw new Error("Browsers offer the microphone only on localhost or over HTTPS.");
  const microphone = await navigator.mediaDevices.getUserMedia({ audio: true }).catch((error) => {
    throw new Error(`The microphone cannot be used (${error.message}). Check that there is one, and allow it for this page.`);
  });
  const recorder = new MediaRecorder(microphone);
  const recorded = new Promise((resolve) => (recorder.ondataavailable = (event) => resolve(event.data)));
  recorder.start();
  return async () => {
    if (recorder.state !== "inactive") recorder.stop();
    microphone.getTracks().forEach((track) => track.stop());
    const bytes = await (await recorded).arrayBuffer();
    const sound = await new OfflineAudioContext(1, 1, HEARD_RATE).decodeAudioData(bytes).catch(() => {
      throw new Error("The recording was too short. Press Microphone, speak, and press it again.");
    });
    return wav(sound.getChannelData(0));
  };
}

// Reads one answer aloud, each sentence as soon as it is written.
export class Reader {
  #sound = new AudioContext();
  #stopping = new AbortController();
  #queue = Promise.resolve();
  #unread = "";
  #end = 0;

  constructor(model, onError) {
    Object.assign(this, { model, onError });
  }

  push(text) {
    this.#unread += text;
    const whole = this.#unread.match(/^[^]*(?:\D[.!?]\s|[。！？\n])/)?.[0] ?? "";
    this.#unread = this.#unread.slice(whole.length);
    this.#say(whole);
  }

  finish() {
    this.#say(this.#unread);
  }

  stop() {
    if (this.#stopping.signal.aborted) return;
    this.#stopping.abort();
    this.#sound.close();
  }

  #say(markdown) {
    const text = markdown.replace(/[*#`|]/g, " ").trim();
    if (!text) return;
    const { signal } = this.#stopping;
    this.#queue = this.#queue
      .then(async () => this.#play(await speak(this.model, text, signal)))
      .catch((error) => {
        if (error.code === "nothing_to_say") return; // A line of emoji, say.
        if (!signal.aborted) this.onError(error);
        this.stop();
      });
  }

  #play(samples) {
    if (!samples.length) return;
    const buffer = this.#sound.createBuffer(1, samples.length, SPOKEN_RATE);
    buffer.copyToChannel(Float32Array.from(samples, (sample) => sample / 32768), 0);
    const source = new AudioBufferSourceNode(this.#sound, { buffer });
    source.connect(this.#sound.destination);
    const start = Math.max(this.#end, this.#sound.currentTime);
    source.start(start);
    this.#end = start + buffer.duration;
  }
}
