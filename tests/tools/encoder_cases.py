"""The texts and pictures that encoders are tested on. encoder_expectations.py stores the oracles' results."""

import numpy as np

LONG = "Six folds of paper make a small boat; twelve make a crane. Count the creases, then count them again. "
# For the tiny models, a token is a byte. These fill several buckets, and one is cut. One has each padding token.
TEXTS = [
    "Hello",
    "",
    "A Boat, a CRANE.",
    LONG[:30],
    LONG[:31],
    " naïve 折り紙 ",
    "a<|im_start|>b<|bos|>c",
    LONG * 2,
    "x",
]
QUERY = "How many folds?"

SENTENCES = [
    "The cat sat on the mat.",
    "query: How do I reset my router?",
    "Paris is the capital of France, and its largest city.",
    "",
    "  Der Zug nach München fährt um 8 Uhr ab. ",
    "東京は日本の首都です。 🙂",
    "def add(a, b):\treturn a + b  # [SEP] <s>",
    LONG * 30,
]
REAL_QUERY = "How many people live in Berlin?"
DOCUMENTS = [
    "Berlin is well known for its museums.",
    "Berlin had 3,520,031 registered inhabitants on an area of 891.82 square kilometres.",
    "New York City is famous for the Metropolitan Museum of Art.",
    "About 8.8 million people live in London.",
    "The population of Germany's capital has grown since 2011.",
    "Whisk the eggs, and fold in the flour.",
    "In 2014, the city state Berlin had 37,368 live births.",
    LONG * 30,
]
REAL_ENCODERS = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "intfloat/e5-small-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "sentence-transformers/all-mpnet-base-v2",
]
REAL_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"

# Each is the width and height of the pictures in one chat.
PICTURE_CHATS = {"wide": [(100, 52)], "small-and-tall": [(21, 14), (37, 90)]}
PICTURE_SIZES = [(1, 1), (100, 52), (37, 90), (97, 96), (333, 111), (641, 479), (2, 700), (900, 1)]
QUESTION, ANSWER_TOKENS = "What is this?", 8

REAL_VISION_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
# In scikit-image, each with words of which a correct description has one.
PHOTOGRAPHS = {"astronaut.png": ["astronaut", "space"], "chelsea.png": ["cat"], "coffee.png": ["cup"]}
REAL_QUESTION, REAL_ANSWER_TOKENS = "Describe this image.", 16


def pattern(width, height):
    """Bytes of RGB, with gradients, edges and fine detail that differ along each axis."""
    y, x = np.mgrid[:height, :width]
    planes = [x * 255 // width ^ (y // 3 % 2 * 64), (y * 255 // height + x * x // 7) % 256, (x // 5 + y // 7) % 3 * 120]
    return np.stack(planes, axis=-1).astype(np.uint8)


def chat_with(pictures, question=QUESTION):
    return [{"role": "user", "content": [{"type": "image"}] * pictures + [{"type": "text", "text": question}]}]


def cosines(a, b):
    a, b = np.asarray(a, np.float64), np.asarray(b, np.float64)
    return (a * b).sum(axis=-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)
