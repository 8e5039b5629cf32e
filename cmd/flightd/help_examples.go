package main

// examples are for the help of the commands that bring none of their own.
var examples = map[string]string{
	"flightd": `  flightd import sales.csv shop.sales    # into ./warehouse
  flightd sql -c "SELECT * FROM shop.sales"
  flightd serve --http 127.0.0.1:8080    # Flight SQL, and the console at that address
  flightd serve --demo                   # example tables, and how to connect to them`,
	"flightd serve": `  flightd serve --demo
  flightd serve --warehouse /data/paimon --http 127.0.0.1:8080
  flightd serve --warehouse s3://lake/paimon --read-only --disk-cache /var/cache/flightd
  flightd serve --listen 0.0.0.0:32010 --users users.json --tls-cert cert.pem --tls-key key.pem`,

	"flightd fs ls": `  flightd fs ls --warehouse ./warehouse pvfs://paimon/media
  flightd fs ls -r --server http://127.0.0.1:8080 pvfs://paimon/media/raw`,
	"flightd fs cat": `  flightd fs cat --warehouse ./warehouse pvfs://paimon/media/raw/notes.txt`,
	"flightd fs cp": `  flightd fs cp -r --warehouse ./warehouse ./photos pvfs://paimon/media/raw/
  flightd fs cp --server http://127.0.0.1:8080 pvfs://paimon/media/raw/photos/cat.png .`,
	"flightd fs rm": `  flightd fs rm -r --warehouse ./warehouse pvfs://paimon/media/raw/photos`,

	"flightd user": `  flightd user add ada --users users.json --grant 'write:shop.*'
  flightd serve --users users.json`,
	"flightd user remove": `  flightd user remove ada --users users.json`,
	"flightd user passwd": `  flightd user passwd ada --users users.json
  flightd user passwd ada --users users.json < password.txt`,
	"flightd user list":   `  flightd user list --users users.json`,
	"flightd user grant":  `  flightd user grant ada 'read:hr.*' write:shop.orders --users users.json`,
	"flightd user revoke": `  flightd user revoke ada write:shop.orders --users users.json`,

	"flightd user token": `  flightd user token create ada etl --users users.json > etl.token
  flightd sql --server grpc://127.0.0.1:32010 --token-file etl.token`,
	"flightd user token create": `  flightd user token create ada etl --expires-in 90d --users users.json`,
	"flightd user token list":   `  flightd user token list ada --users users.json`,
	"flightd user token revoke": `  flightd user token revoke ada etl --users users.json`,

	"flightd user key":        `  flightd user key create ada --users users.json`,
	"flightd user key create": `  flightd user key create ada --expires-in 90d --users users.json`,
	"flightd user key list":   `  flightd user key list ada --users users.json`,
	"flightd user key revoke": `  flightd user key revoke ada "$ID" --users users.json   # an id from flightd user key list`,
}
