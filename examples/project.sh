#!/bin/sh
# A scorecard project from first look to sign-off, on a synthetic loan book. docs/project.md follows it.
# Run it from the folder that holds examples/. It writes its files there.
set -e

# 1. Make the data
python examples/loan_book.py 30000 development.parquet
python examples/loan_book.py 10000 recent.parquet --seed 1

# 2. Look at the columns
rnb explore development.parquet --target bad --id id --protected sex --period applied

# 3. Shape the card
rnb fit development.parquet --spec examples/project.toml --holdout 0.3 -o card.json
rnb show card.json

# 4. Question the population
rnb fit development.parquet --target bad --id id --protected sex --segment owns_home -o segments.json
rnb fit development.parquet --spec examples/project.toml --rejects "late_payments >= 3" -o inferred.json

# 5. Compare with the incumbent
rnb import examples/incumbent.csv --data development.parquet --target bad -o incumbent.json
rnb evaluate card.json recent.parquet --against incumbent.json --approve 0.8

# 6. Set the policy
rnb policy card.json development.parquet --approve 0.8 --grades 6 -o decided.json

# 7. Check that it is fair
rnb audit decided.json recent.parquet --group sex --band 0.08 || [ $? = 3 ]
rnb mitigate decided.json development.parquet --group sex --gap equal_opportunity --max-gap 0.02 -o fair.json
rnb policy fair.json development.parquet --approve 0.8 --grades 6 -o final.json
rnb audit final.json recent.parquet --group sex --band 0.08

# 8. Sign it off
rnb evaluate final.json recent.parquet
rnb report final.json recent.parquet --group sex -o final.html
rnb show final.json -o final.xlsx
rnb show final.json -o final.pmml
