-- count
SELECT count(*) FROM views;

-- count-filtered
SELECT count(*) FROM views WHERE campaign_id > {run};

-- totals
SELECT sum(load_ms), count(load_ms), avg(screen_width), sum(revenue) FROM views;

-- time-range
SELECT min(viewed_at), max(viewed_at), max(load_ms) FROM views WHERE status <> 500 + {run};

-- conditional-sums
SELECT sum(CASE WHEN status >= 400 THEN 1 ELSE 0 END), sum(CASE WHEN is_bounce THEN 1 ELSE 0 END),
  count(*) FILTER (WHERE load_ms > 1000 + {run}) FROM views;

-- distinct-users
SELECT count(DISTINCT user_id) FROM views;

-- distinct-phrases
SELECT count(DISTINCT search_phrase) FROM views;

-- distinct-sessions
SELECT count(DISTINCT session_id) FROM views;

-- distinct-two
SELECT count(DISTINCT ip), count(DISTINCT site_id) FROM views;

-- campaigns
SELECT campaign_id, count(*) AS n, sum(revenue) FROM views WHERE campaign_id > {run}
GROUP BY campaign_id ORDER BY n DESC, campaign_id;

-- country-browser
SELECT country, browser, count(*) AS n, avg(load_ms) FROM views
GROUP BY country, browser ORDER BY n DESC, country, browser LIMIT 20;

-- region-users
SELECT region_id, count(DISTINCT user_id) AS n FROM views
GROUP BY region_id ORDER BY n DESC, region_id LIMIT 10;

-- region-summary
SELECT region_id, count(*) AS n, sum(revenue), avg(screen_width), count(DISTINCT user_id) FROM views
GROUP BY region_id ORDER BY n DESC, region_id LIMIT 10;

-- phone-users
SELECT phone, count(DISTINCT user_id) AS n FROM views WHERE phone IS NOT NULL
GROUP BY phone ORDER BY n DESC, phone LIMIT 10;

-- top-phrases
SELECT search_phrase, count(*) AS n FROM views WHERE search_phrase <> ''
GROUP BY search_phrase ORDER BY n DESC, search_phrase LIMIT 10;

-- phrase-users
SELECT search_phrase, count(DISTINCT user_id) AS n FROM views WHERE search_phrase <> ''
GROUP BY search_phrase ORDER BY n DESC, search_phrase LIMIT 10;

-- top-users
SELECT user_id, count(*) AS n FROM views GROUP BY user_id ORDER BY n DESC, user_id LIMIT 10;

-- user-phrases
SELECT user_id, search_phrase, count(*) AS n FROM views
GROUP BY user_id, search_phrase ORDER BY n DESC, user_id, search_phrase LIMIT 10;

-- site-addresses
SELECT site_id, ip, count(*) AS n, avg(load_ms) FROM views
GROUP BY site_id, ip ORDER BY n DESC, site_id, ip LIMIT 10;

-- duplicate-views
SELECT view_id, count(*) AS n FROM views GROUP BY view_id ORDER BY n DESC, view_id LIMIT 10;

-- top-urls
SELECT url, count(*) AS n FROM views GROUP BY url ORDER BY n DESC, url LIMIT 10;

-- session-lengths
SELECT pages, count(*) FROM (SELECT session_id, count(*) AS pages FROM views GROUP BY session_id) AS s
GROUP BY pages ORDER BY pages;

-- one-user
SELECT viewed_at, url FROM views WHERE user_id = {user} ORDER BY viewed_at, view_id LIMIT 100;

-- like-count
SELECT count(*) FROM views WHERE url LIKE '%{word}%';

-- like-prefix
SELECT count(*), avg(load_ms) FROM views WHERE referrer LIKE 'https://www.{syllable}%';

-- like-phrases
SELECT search_phrase, min(url), count(*) AS n FROM views WHERE url LIKE '%/cart/%{syllable}%' AND search_phrase <> ''
GROUP BY search_phrase ORDER BY n DESC, search_phrase LIMIT 10;

-- ilike-titles
SELECT title, count(*) AS n FROM views WHERE title ILIKE '%{word}%' AND url NOT LIKE '%/news/%'
GROUP BY title ORDER BY n DESC, title LIMIT 10;

-- regexp-filter
SELECT count(*) FROM views WHERE regexp_like(url, '/(product|cart)/{syllable}[a-z]+-');

-- regexp-hosts
SELECT regexp_replace(referrer, '^https?://(?:www\.)?([^/]+)/.*$', '\1') AS host, count(*) AS n, avg(length(referrer))
FROM views WHERE referrer <> '' GROUP BY host ORDER BY n DESC, host LIMIT 20;

-- url-sections
SELECT split_part(url, '/', 4) AS section, count(*), avg(length(url)) FROM views GROUP BY section ORDER BY section;

-- latest-rows
SELECT * FROM views WHERE url LIKE '%{word}%' ORDER BY viewed_at DESC, view_id LIMIT 10;

-- slowest-views
SELECT view_id, url, load_ms FROM views WHERE load_ms IS NOT NULL ORDER BY load_ms DESC, view_id LIMIT 10;

-- first-phrases
SELECT search_phrase FROM views WHERE search_phrase <> '' ORDER BY search_phrase LIMIT 10;

-- first-searches
SELECT viewed_at, search_phrase FROM views WHERE search_phrase <> '' ORDER BY viewed_at, search_phrase LIMIT 10;

-- hourly
SELECT date_trunc('hour', viewed_at) AS bucket, count(*), avg(load_ms) FROM views GROUP BY bucket ORDER BY bucket;

-- daily-users
SELECT view_date, count(DISTINCT user_id) FROM views GROUP BY view_date ORDER BY view_date;

-- hour-of-day
SELECT extract(hour FROM viewed_at) AS h, browser, count(*) FROM views GROUP BY h, browser ORDER BY h, browser;

-- site-minutes
SELECT date_trunc('minute', viewed_at) AS bucket, count(*) FROM views
WHERE site_id = {run} AND view_date BETWEEN DATE '2025-03-14' AND DATE '2025-03-15' GROUP BY bucket ORDER BY bucket;

-- site-pages
SELECT title, count(*) AS n FROM views
WHERE site_id = {run} AND view_date >= DATE '2025-03-24' AND NOT is_bounce AND status = 200
GROUP BY title ORDER BY n DESC, title LIMIT 10 OFFSET 100;

-- site-sources
SELECT CASE WHEN campaign_id = 0 THEN referrer ELSE 'campaign' END AS source, url, count(*) AS n FROM views
WHERE site_id = {run} AND view_date >= DATE '2025-03-17' GROUP BY source, url ORDER BY n DESC, source, url LIMIT 10;
