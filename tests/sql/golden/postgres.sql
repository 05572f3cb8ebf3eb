WITH rnb_inputs AS (
  -- Step 1: Read each column once, in the type that the card compares. A number that is NaN or infinite counts as
  -- missing, so it becomes NULL. Text is trimmed, and compared exactly whatever its collation.
  SELECT
    t."id" AS "kept_id",
    NULLIF(NULLIF(NULLIF(CAST(t."income" AS FLOAT8), 'NaN'), 'Infinity'), '-Infinity') AS "income",
    NULLIF(NULLIF(NULLIF(CAST(t."usage" AS FLOAT8), 'NaN'), 'Infinity'), '-Infinity') AS "usage",
    CASE WHEN CAST(t."home" AS TEXT) COLLATE "C" LIKE '% %' THEN TRIM(CAST(t."home" AS TEXT)) ELSE CAST(t."home" AS TEXT) END COLLATE "C" AS "home"
  FROM "shop"."loans" AS t
),
rnb_points AS (
  -- Step 2: Look up the points of each feature, as on the scorecard. Each comment has the points as the card
  -- rounds them, and the level. The query keeps every digit, so that its scores are exactly those of the model. A
  -- cast on one result makes them all doubles, and not decimals.
  SELECT
    s."kept_id",
    -- income
    (ARRAY[
      68.66600599355137,            -- +68.7  < 23000
      12.609695108451463,           -- +12.6  23000 to < 36000
      -35.61899384257203,           -- -35.6  36000 to < 50000
      -92.25845823182264,           -- -92.3  >= 50000
      '0.5867042224518639'::FLOAT8  --  +0.6  (missing)
    ])[COALESCE(WIDTH_BUCKET(s."income", ARRAY[23000, 36000, 50000]::FLOAT8[]), 4) + 1] AS "points_income",
    -- usage
    CASE
      WHEN s."usage" IS NULL THEN 0                    --  +0.0  (missing)
      WHEN s."usage" < 0.3   THEN -56.64257234780262   -- -56.6  < 0.3
      WHEN s."usage" < 0.75  THEN -0.9579856176066617  --  -1.0  0.3 to < 0.75
      ELSE '54.340393089546424'::FLOAT8                -- +54.3  >= 0.75
    END AS "points_usage",
    -- home
    CASE
      WHEN s."home" = 'mortgage' COLLATE "C"             THEN -5.149012453765941  --  -5.1  mortgage
      WHEN s."home" = 'own' COLLATE "C"                  THEN -54.28086808829244  -- -54.3  own
      WHEN s."home" = 'rent' COLLATE "C"                 THEN 45.90821014601963   -- +45.9  rent
      WHEN s."home" IS NULL OR s."home" = '' COLLATE "C" THEN 0                   --  +0.0  (missing)
      ELSE '0'::FLOAT8                                                            --  +0.0  (unseen)
    END AS "points_home",
    -- the count of values that training never saw
    CASE WHEN s."usage" IS NULL THEN 1 ELSE 0 END
      + CASE WHEN s."home" IN ('mortgage' COLLATE "C", 'own' COLLATE "C", 'rent' COLLATE "C") THEN 0 ELSE 1 END AS "unseen_values"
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
rnb_scored AS (
  -- The steps inside this join run for one row at a time, so a filter still reaches an index. OFFSET 0 has the
  -- points computed once. DISTINCT ON tells the planner that the join gives one row, so that it drops the join
  -- when nothing from it is read.
  SELECT s."kept_id", s."score", s."probability", computed."points_income", computed."points_usage",
        computed."points_home", computed."unseen_values", computed."evidence", computed."evidence_size",
        computed."gap_income", computed."gap_usage", computed."gap_home", computed."ranked"
  FROM rnb_probability AS s
  LEFT JOIN LATERAL (
WITH rnb_once AS (
  -- The columns of this row, for the steps that follow.
  SELECT s."points_income", s."points_usage", s."points_home", s."unseen_values", s."score", s."probability"
  OFFSET 0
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
  FROM rnb_once AS s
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
    ARRAY(SELECT UNNEST(ARRAY[
      20971520, 20971520, 20971520,  -- no reason: the least gap, 2097152, with number 0
      s."gap_income" * 10 + 3,       -- income
      s."gap_usage" * 10 + 2,        -- usage
      s."gap_home" * 10 + 1          -- home
    ]) ORDER BY 1 DESC LIMIT 3) AS "ranked"
  FROM rnb_gaps AS s
)
  SELECT DISTINCT ON (rnb_one) s."kept_id" IS NULL AS rnb_one, *
  FROM rnb_ranked
  ) AS computed ON computed.rnb_one = (s."kept_id" IS NULL)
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
    (ARRAY[NULL, 'home', 'usage', 'income'])[MOD(CAST(s."ranked"[1] AS BIGINT), 10) + 1] AS "reason_1",
    (ARRAY[NULL, 'home', 'usage', 'income'])[MOD(CAST(s."ranked"[2] AS BIGINT), 10) + 1] AS "reason_2",
    (ARRAY[NULL, 'home', 'usage', 'income'])[MOD(CAST(s."ranked"[3] AS BIGINT), 10) + 1] AS "reason_3",
    CAST(NULL AS TEXT) AS "reason_4",
    s."unseen_values" AS "unseen",
    '54fc64aa71a4' AS "model_version"
FROM rnb_scored AS s
