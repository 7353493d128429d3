"""An ordinary Hugging Face Trainer script. Tunelet reads the dicts that the Trainer prints.

The model is a tiny BERT made from a config, so nothing is downloaded. It learns whether a sequence contains token 1.
"""

from __future__ import annotations

import torch
from transformers import (
    BertConfig,
    BertForSequenceClassification,
    EvalPrediction,
    HfArgumentParser,
    Trainer,
    TrainingArguments,
    set_seed,
)


def sequences(count: int) -> list[dict[str, torch.Tensor]]:
    return [{"input_ids": tokens, "labels": (tokens == 1).any().long()} for tokens in torch.randint(1, 13, (count, 8))]


def accuracy(evaluation: EvalPrediction) -> dict[str, float]:
    return {"accuracy": (evaluation.predictions.argmax(axis=1) == evaluation.label_ids).mean()}


def main() -> None:
    (arguments,) = HfArgumentParser(TrainingArguments).parse_args_into_dataclasses()
    set_seed(arguments.seed)
    config = BertConfig(vocab_size=13, hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32)
    Trainer(
        model=BertForSequenceClassification(config),
        args=arguments,
        train_dataset=sequences(256),
        eval_dataset=sequences(128),
        compute_metrics=accuracy,
    ).train()


if __name__ == "__main__":
    main()
