WITH rnb_inputs AS (
  -- Step 1: Read each column once, in the type that the card compares. A number that is NaN or infinite counts as
  -- missing, so it becomes NULL. Text is trimmed, and compared exactly whatever its collation. COLLATE with an
  -- empty name drops the collation.
  SELECT
    t."ID" AS "KEPT_ID",
    CASE WHEN ABS(CAST(t."INCOME" AS DOUBLE)) < CAST('inf' AS DOUBLE) THEN CAST(t."INCOME" AS DOUBLE) END AS "INCOME",
    CASE WHEN ABS(CAST(t."USAGE" AS DOUBLE)) < CAST('inf' AS DOUBLE) THEN CAST(t."USAGE" AS DOUBLE) END AS "USAGE",
    COLLATE(TRIM(CAST(t."HOME" AS VARCHAR)), '') AS "HOME"
  FROM "SHOP"."LOANS" AS t
),
rnb_points AS (
  -- Step 2: Look up the points of each feature, as on the scorecard. Each comment has the points as the card
  -- rounds them, and the level. The query keeps every digit, so that its scores are exactly those of the model. A
  -- cast on one result makes them all doubles, and not decimals.
  SELECT
    s."KEPT_ID" AS "KEPT_ID",
    -- income
    CASE
      WHEN s."INCOME" IS NULL THEN 0.5867042224518639  --  +0.6  (missing)
      WHEN s."INCOME" < 23000 THEN 68.66600599355137   -- +68.7  < 23000
      WHEN s."INCOME" < 36000 THEN 12.609695108451463  -- +12.6  23000 to < 36000
      WHEN s."INCOME" < 50000 THEN -35.61899384257203  -- -35.6  36000 to < 50000
      ELSE CAST(-92.25845823182264 AS DOUBLE)          -- -92.3  >= 50000
    END AS "POINTS_INCOME",
    -- usage
    CASE
      WHEN s."USAGE" IS NULL THEN 0                    --  +0.0  (missing)
      WHEN s."USAGE" < 0.3   THEN -56.64257234780262   -- -56.6  < 0.3
      WHEN s."USAGE" < 0.75  THEN -0.9579856176066617  --  -1.0  0.3 to < 0.75
      ELSE CAST(54.340393089546424 AS DOUBLE)          -- +54.3  >= 0.75
    END AS "POINTS_USAGE",
    -- home
    CASE
      WHEN s."HOME" = COLLATE('mortgage', '')             THEN -5.149012453765941  --  -5.1  mortgage
      WHEN s."HOME" = COLLATE('own', '')                  THEN -54.28086808829244  -- -54.3  own
      WHEN s."HOME" = COLLATE('rent', '')                 THEN 45.90821014601963   -- +45.9  rent
      WHEN s."HOME" IS NULL OR s."HOME" = COLLATE('', '') THEN 0                   --  +0.0  (missing)
      ELSE CAST(0 AS DOUBLE)                                                       --  +0.0  (unseen)
    END AS "POINTS_HOME",
    -- the count of values that training never saw
    CASE WHEN s."USAGE" IS NULL THEN 1 ELSE 0 END
      + CASE WHEN s."HOME" IN (COLLATE('mortgage', ''), COLLATE('own', ''), COLLATE('rent', '')) THEN 0 ELSE 1 END AS "UNSEEN_VALUES"
  FROM rnb_inputs AS s
),
rnb_score AS (
  -- Step 3: The score is the sum of the points, plus the initial score of -88.2.
  SELECT
    s.*,
    s."POINTS_INCOME"
      + s."POINTS_USAGE"
      + s."POINTS_HOME"
      - 88.1937105590601 AS "SCORE"
  FROM rnb_points AS s
),
rnb_probability AS (
  -- Step 4: The probability follows from the score. Odds are even at a score of 0, and 100 points add 1 to the log
  -- odds.
  SELECT
    s.*,
    1 / (1 + EXP(-s."SCORE" / 100)) AS "PROBABILITY"
  FROM rnb_score AS s
),
rnb_totals AS (
  -- Step 5: Add up the points with and without their signs. Half the sum of the two totals is the positive points
  -- alone, and half their difference is the negative points alone.
  SELECT
    s.*,
    s."POINTS_INCOME"
      + s."POINTS_USAGE"
      + s."POINTS_HOME" AS "EVIDENCE",
    ABS(s."POINTS_INCOME")
      + ABS(s."POINTS_USAGE")
      + ABS(s."POINTS_HOME") AS "EVIDENCE_SIZE"
  FROM rnb_probability AS s
),
rnb_gaps AS (
  -- Step 6: The gap of a reason is how much worse its points are than its baseline. It is counted in whole steps
  -- of 1/1048576 point, so that ties are the same on every engine. A gap under 2097152 steps (2 points) moves the
  -- odds by less than about 2%, and is no reason. On this card, reason_4 is always NULL.
  SELECT
    s.*,
    -- against a baseline of -5.4: income
    FLOOR((s."POINTS_INCOME" + 5.394076703704654) * 1048576) AS "GAP_INCOME",
    -- against a baseline of -3.1: usage
    FLOOR((s."POINTS_USAGE" + 3.1172489485267265) * 1048576) AS "GAP_USAGE",
    -- against a baseline of -3.2: home
    FLOOR((s."POINTS_HOME" + 3.1763487865524147) * 1048576) AS "GAP_HOME"
  FROM rnb_totals AS s
),
rnb_ranked AS (
  -- Step 7: Sort the reasons, largest gap first. Each gap has the number of its reason appended, which the
  -- remainder by 10 gives back. A reason that is earlier on the card has a higher number, and so wins a tie.
  -- Number 0 outranks any gap that is too small.
  SELECT
    s.*,
    ARRAY_SORT(ARRAY_CONSTRUCT(
      20971520, 20971520, 20971520,  -- no reason: the least gap, 2097152, with number 0
      s."GAP_INCOME" * 10 + 3,       -- income
      s."GAP_USAGE" * 10 + 2,        -- usage
      s."GAP_HOME" * 10 + 1          -- home
    ), FALSE) AS "RANKED"
  FROM rnb_gaps AS s
)
-- Step 8: Name the columns of the result.
SELECT
    s."KEPT_ID" AS "ID",
    s."PROBABILITY" AS "PROBABILITY",
    s."SCORE" AS "SCORE",
    (s."EVIDENCE" + s."EVIDENCE_SIZE") / 2 AS "EVIDENCE_FOR",
    (s."EVIDENCE" - s."EVIDENCE_SIZE") / 2 AS "EVIDENCE_AGAINST",
    s."POINTS_INCOME" AS "POINTS_INCOME",
    s."POINTS_USAGE" AS "POINTS_USAGE",
    s."POINTS_HOME" AS "POINTS_HOME",
    CASE (CAST(GET(s."RANKED", 0) AS BIGINT) % 10)
      WHEN 1 THEN 'home'
      WHEN 2 THEN 'usage'
      WHEN 3 THEN 'income'
      ELSE NULL
    END AS "REASON_1",
    CASE (CAST(GET(s."RANKED", 1) AS BIGINT) % 10)
      WHEN 1 THEN 'home'
      WHEN 2 THEN 'usage'
      WHEN 3 THEN 'income'
      ELSE NULL
    END AS "REASON_2",
    CASE (CAST(GET(s."RANKED", 2) AS BIGINT) % 10)
      WHEN 1 THEN 'home'
      WHEN 2 THEN 'usage'
      WHEN 3 THEN 'income'
      ELSE NULL
    END AS "REASON_3",
    CAST(NULL AS VARCHAR) AS "REASON_4",
    s."UNSEEN_VALUES" AS "UNSEEN",
    '54fc64aa71a4' AS "MODEL_VERSION"
FROM rnb_ranked AS s
