// The model, as calculator.py gives it. One with segments has a card for each, and then the pooled one.

const model = JSON.parse(document.getElementById("scorecard").textContent);
