WITH rnb_lines AS (
  -- Step 1: List each bin of each feature, with its level and points.
  -- n is the place of the feature on the card. The points have every digit of the model, which the card rounds.
  SELECT * FROM (VALUES
    (1, 0, 'income', '< 23000', 68.66600599355137e0),
    (1, 1, 'income', '23000 to < 36000', 12.609695108451463e0),
    (1, 2, 'income', '36000 to < 50000', -35.61899384257203e0),
    (1, 3, 'income', '>= 50000', -92.25845823182264e0),
    (1, 4, 'income', '(missing)', 0.5867042224518639e0),
    (1, 5, 'income', '(unseen)', 0e0),
    (2, 0, 'usage', '< 0.3', -56.64257234780262e0),
    (2, 1, 'usage', '0.3 to < 0.75', -0.9579856176066617e0),
    (2, 2, 'usage', '>= 0.75', 54.340393089546424e0),
    (2, 3, 'usage', '(missing)', 0e0),
    (2, 4, 'usage', '(unseen)', 0e0),
    (3, 0, 'home', 'mortgage', -5.149012453765941e0),
    (3, 1, 'home', 'own', -54.28086808829244e0),
    (3, 2, 'home', 'rent', 45.90821014601963e0),
    (3, 3, 'home', '(missing)', 0e0),
    (3, 4, 'home', '(unseen)', 0e0)
  ) AS v ("n", "bin_index", "feature", "level", "points")
),
rnb_inputs AS NOT MATERIALIZED (
  -- Step 2: Read each column once, in the type that the card compares. Text is trimmed, and compared exactly
  -- whatever its collation. Where its values are listed, it becomes the number of its level, from 1, in the order
  -- of the next step. There, concat makes NULL empty, and least gives any unseen value the last number.
  SELECT
    t."id" AS "row_key",
    CAST(t."income" AS DOUBLE) AS "income",
    CAST(t."usage" AS DOUBLE) AS "usage",
    least(list_position(['mortgage', 'own', 'rent', ''], concat(trim((CAST(t."home" AS VARCHAR) COLLATE "binary"), ' '))), 5) AS "home"
  FROM "shop"."loans" AS t
),
rnb_long AS (
  -- Step 3: Find the bin of the row in each feature.
  SELECT s."row_key" AS "row_id", 1 AS n, 'income' AS feature,
    -- income
    CASE
      WHEN s."income" IS NULL OR NOT isfinite(s."income") THEN 4  -- (missing)
      WHEN s."income" < 36000                             THEN CASE
        WHEN s."income" < 23000 THEN 0  -- < 23000
        ELSE 1                          -- 23000 to < 36000
      END
      WHEN s."income" < 50000                             THEN 2  -- 36000 to < 50000
      ELSE 3                                                      -- >= 50000
    END AS bin_index
  FROM rnb_inputs AS s
  UNION ALL SELECT s."row_key" AS "row_id", 2 AS n, 'usage' AS feature,
    -- usage
    CASE
      WHEN s."usage" IS NULL OR NOT isfinite(s."usage") THEN 3  -- (missing)
      WHEN s."usage" < 0.3                              THEN 0  -- < 0.3
      WHEN s."usage" < 0.75                             THEN 1  -- 0.3 to < 0.75
      ELSE 2                                                    -- >= 0.75
    END AS bin_index
  FROM rnb_inputs AS s
  UNION ALL SELECT s."row_key" AS "row_id", 3 AS n, 'home' AS feature,
    -- home
    [
      0,  -- mortgage
      1,  -- own
      2,  -- rent
      3,  -- (missing)
      4   -- (unseen)
    ][s."home"] AS bin_index
  FROM rnb_inputs AS s
)
-- Step 4: Give each bin its level and points.
SELECT
    e."row_id" AS "id",
    e."feature" AS "feature",
    l."level" AS "level",
    l."points" AS "points"
FROM rnb_long AS e
JOIN rnb_lines AS l ON l."n" = e.n AND l."bin_index" = e.bin_index
