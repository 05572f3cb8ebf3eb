WITH rnb_inputs AS (
  -- Step 1: Read each column once, in the type that the card compares. A number that is NaN or infinite counts as
  -- missing, so it becomes NULL. Text is trimmed, and compared exactly whatever its collation. A | is put after
  -- each text, because = would ignore trailing spaces.
  SELECT
    t."id" AS "kept_id",
    CASE WHEN ABS(CAST(t."income" AS FLOAT8)) < CAST('Infinity' AS FLOAT8) THEN CAST(t."income" AS FLOAT8) END AS "income",
    CASE WHEN ABS(CAST(t."usage" AS FLOAT8)) < CAST('Infinity' AS FLOAT8) THEN CAST(t."usage" AS FLOAT8) END AS "usage",
    (COLLATE(TRIM(CAST(t."home" AS VARCHAR(65535))), 'case_sensitive') || '|') AS "home"
  FROM "shop"."loans" AS t
),
rnb_points AS (
  -- Step 2: Look up the points of each feature, as on the scorecard. Each comment has the points as the card
  -- rounds them, and the level. The query keeps every digit, so that its scores are exactly those of the model. A
  -- cast on one result makes them all doubles, and not decimals.
  SELECT
    s."kept_id" AS "kept_id",
    -- income
    CASE
      WHEN s."income" IS NULL THEN 0.5867042224518639  --  +0.6  (missing)
      WHEN s."income" < 23000 THEN 68.66600599355137   -- +68.7  < 23000
      WHEN s."income" < 36000 THEN 12.609695108451463  -- +12.6  23000 to < 36000
      WHEN s."income" < 50000 THEN -35.61899384257203  -- -35.6  36000 to < 50000
      ELSE CAST(-92.25845823182264 AS FLOAT8)          -- -92.3  >= 50000
    END AS "points_income",
    -- usage
    CASE
      WHEN s."usage" IS NULL THEN 0                    --  +0.0  (missing)
      WHEN s."usage" < 0.3   THEN -56.64257234780262   -- -56.6  < 0.3
      WHEN s."usage" < 0.75  THEN -0.9579856176066617  --  -1.0  0.3 to < 0.75
      ELSE CAST(54.340393089546424 AS FLOAT8)          -- +54.3  >= 0.75
    END AS "points_usage",
    -- home
    CASE
      WHEN s."home" = (COLLATE('mortgage'::VARCHAR(65535), 'case_sensitive') || '|') THEN -5.149012453765941  --  -5.1  mortgage
      WHEN s."home" = (COLLATE('own'::VARCHAR(65535), 'case_sensitive') || '|') THEN -54.28086808829244  -- -54.3  own
      WHEN s."home" = (COLLATE('rent'::VARCHAR(65535), 'case_sensitive') || '|') THEN 45.90821014601963  -- +45.9  rent
      WHEN s."home" IS NULL OR s."home" = (COLLATE(''::VARCHAR(65535), 'case_sensitive') || '|') THEN 0  --  +0.0  (missing)
      ELSE CAST(0 AS FLOAT8)                                                                             --  +0.0  (unseen)
    END AS "points_home",
    -- the count of values that training never saw
    CASE WHEN s."usage" IS NULL THEN 1 ELSE 0 END
      + CASE
          WHEN s."home" IN ((COLLATE('mortgage'::VARCHAR(65535), 'case_sensitive') || '|'),
            (COLLATE('own'::VARCHAR(65535), 'case_sensitive') || '|'),
            (COLLATE('rent'::VARCHAR(65535), 'case_sensitive') || '|')) THEN 0
          ELSE 1
        END AS "unseen_values"
  FROM rnb_inputs AS s
),
rnb_score AS (
  -- Step 3: The score is the sum of the points, plus the initial score of -88.2.
  SELECT
    s.*,
    s."points_income"
      + s."points_usage"
      + s."points_home"
      - 88.1937105590601 AS "score"
  FROM rnb_points AS s
),
rnb_probability AS (
  -- Step 4: The probability follows from the score. Odds are even at a score of 0, and 100 points add 1 to the log
  -- odds.
  SELECT
    s.*,
    1 / (1 + EXP(-s."score" / 100)) AS "probability"
  FROM rnb_score AS s
),
rnb_totals AS (
  -- Step 5: Add up the points with and without their signs. Half the sum of the two totals is the positive points
  -- alone, and half their difference is the negative points alone.
  SELECT
    s.*,
    s."points_income"
      + s."points_usage"
      + s."points_home" AS "evidence",
    ABS(s."points_income")
      + ABS(s."points_usage")
      + ABS(s."points_home") AS "evidence_size"
  FROM rnb_probability AS s
),
rnb_gaps AS (
  -- Step 6: The gap of a reason is how much worse its points are than its baseline. It is counted in whole steps
  -- of 1/1048576 point, so that ties are the same on every engine. A gap under 2097152 steps (2 points) moves the
  -- odds by less than about 2%, and is no reason. On this card, reason_4 is always NULL.
  SELECT
    s.*,
    -- against a baseline of -5.4: income
    FLOOR((s."points_income" + 5.394076703704654) * 1048576) AS "gap_income",
    -- against a baseline of -3.1: usage
    FLOOR((s."points_usage" + 3.1172489485267265) * 1048576) AS "gap_usage",
    -- against a baseline of -3.2: home
    FLOOR((s."points_home" + 3.1763487865524147) * 1048576) AS "gap_home"
  FROM rnb_totals AS s
),
rnb_ranked AS (
  -- Step 7: Sort the reasons, largest gap first. Each gap has the number of its reason appended, which the
  -- remainder by 10 gives back. A reason that is earlier on the card has a higher number, and so wins a tie.
  -- Number 0 outranks any gap that is too small.
  SELECT
    s.*,
    ARRAY_SORT(ARRAY(
      20971520, 20971520, 20971520,  -- no reason: the least gap, 2097152, with number 0
      s."gap_income" * 10 + 3,       -- income
      s."gap_usage" * 10 + 2,        -- usage
      s."gap_home" * 10 + 1          -- home
    ), FALSE) AS "ranked"
  FROM rnb_gaps AS s
)
-- Step 8: Name the columns of the result.
SELECT
    s."kept_id" AS "id",
    s."probability" AS "probability",
    s."score" AS "score",
    (s."evidence" + s."evidence_size") / 2 AS "evidence_for",
    (s."evidence" - s."evidence_size") / 2 AS "evidence_against",
    s."points_income" AS "points_income",
    s."points_usage" AS "points_usage",
    s."points_home" AS "points_home",
    CASE MOD(CAST(s."ranked"[0] AS BIGINT), CAST(10 AS BIGINT))
      WHEN 1 THEN 'home'::VARCHAR(65535)
      WHEN 2 THEN 'usage'::VARCHAR(65535)
      WHEN 3 THEN 'income'::VARCHAR(65535)
      ELSE NULL
    END AS "reason_1",
    CASE MOD(CAST(s."ranked"[1] AS BIGINT), CAST(10 AS BIGINT))
      WHEN 1 THEN 'home'::VARCHAR(65535)
      WHEN 2 THEN 'usage'::VARCHAR(65535)
      WHEN 3 THEN 'income'::VARCHAR(65535)
      ELSE NULL
    END AS "reason_2",
    CASE MOD(CAST(s."ranked"[2] AS BIGINT), CAST(10 AS BIGINT))
      WHEN 1 THEN 'home'::VARCHAR(65535)
      WHEN 2 THEN 'usage'::VARCHAR(65535)
      WHEN 3 THEN 'income'::VARCHAR(65535)
      ELSE NULL
    END AS "reason_3",
    CAST(NULL AS VARCHAR(65535)) AS "reason_4",
    s."unseen_values" AS "unseen",
    '54fc64aa71a4'::VARCHAR(65535) AS "model_version"
FROM rnb_ranked AS s
