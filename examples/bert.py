"""One step of BERT-base on 128 tokens, for `opmark record`. With --train, a step of fine-tuning."""

import sys

import torch
import transformers

import opmark

training = "--train" in sys.argv
model = transformers.AutoModelForSequenceClassification.from_pretrained(
    "google-bert/bert-base-uncased"
).train(training)
optimizer = torch.optim.AdamW(model.parameters(), lr=2e-5)
tokens, labels = torch.randint(model.config.vocab_size, (1, 128)), torch.tensor([1])


def step() -> None:
    with torch.set_grad_enabled(training):
        loss = model(tokens, labels=labels).loss
    if training:
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


for _ in range(4):  # the first steps set things up, and make the heap grow
    step()
with opmark.record():
    step()
