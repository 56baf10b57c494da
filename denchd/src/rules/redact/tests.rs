use proptest::prelude::*;

use super::*;

/// Samples are put together here, so that secret scanners leave this file alone.
fn filler(length: usize) -> String {
    "a1B2c3D4e5F6g7H8".chars().cycle().take(length).collect()
}

/// In each case, the secret stands between ‹ and ›.
fn assert_redacts(redact: fn(&str) -> Cow<str>, cases: &[&str]) {
    let wrong: Vec<_> = cases
        .iter()
        .filter_map(|case| {
            let expected = case.split(['‹', '›']).step_by(2).collect::<Vec<_>>().join(MARK);
            let found = redact(&case.replace(['‹', '›'], "")).into_owned();
            (found != expected).then(|| format!("{case:?} became {found:?}"))
        })
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn credentials_are_known_by_their_shape() {
    let prefixes =
        "ghp_ github_pat_ glpat- xoxb-1 xapp-1 sk_live_ rk_test_ whsec_ sk- sk-proj- sk-ant- AIza ya29.
        GOCSPX- xkeysib- npm_ hf_ pypi-AgE lin_api_ ntn_ phx_ shpat_ dop_v1_ ATATT hvs. ak_ 123456789:AA
        dp.pt. glsa_ pscale_tkn_ PMAK- sq0atp- nfp_ tskey- sb_secret_";
    let mut samples: Vec<_> =
        prefixes.split_whitespace().map(|prefix| prefix.to_owned() + &filler(36)).collect();
    samples.extend([
        format!("dench_{}", "0f".repeat(32)),
        format!("AKIA{}", filler(16).to_uppercase()),
        format!("eyJ{0}.eyJ{0}.{0}", filler(20)),
        format!("M{}.G{}.{}", filler(25), filler(5), filler(38)),
        format!("SG.{0}.{0}", filler(22)),
        format!("{}-us12", "0f".repeat(16)),
        format!("pat-na1-{}", "0f".repeat(18)),
        format!("-----BEGIN RSA PRIVATE KEY-----\n{0}\n{0}\nAb==\n-----END RSA PRIVATE KEY-----", filler(64)),
        format!("-----BEGIN PRIVATE KEY-----\\n{}\\n-----END PRIVATE KEY-----", filler(64)),
        format!("-----BEGIN OPENSSH PRIVATE KEY-----\r\n{}", filler(70)),
    ]);
    for sample in samples {
        assert_redacts(credentials, &[&format!("é ‹{sample}› is it")]);
        assert!(looks_secret(&sample));
    }
}

#[test]
fn credentials_are_known_by_their_label() {
    let cases = [
        "DB_PASSWORD=‹hunter22› npm start",
        r#"{"password": "‹p4ss word›", "user": "sam"}"#,
        r#"{\"client_secret\":\"‹9f8e7d6c5b4a3921›\"}"#,
        "the staging password is ‹Tr0ub4dor&3›.",
        "psql postgres://app:‹s3cr@t›@db.internal/app",
        "Authorization: Bearer ‹9f8e7d6c5b4a3921›",
        "Authorization: Basic ‹c2FtOmh1bnRlcjI=›",
        "x-api-key: ‹9f8e7d6c5b4a3921›",
        "aws_secret_access_key = ‹wJalrXUtnFEMI/K7MDENG/bPxRfiCY›",
        "mysql --password ‹hunter22› app",
        "mysql -u sam -p‹hunter22› app",
        "mysql -p‹hunter22› --user=app-user app",
        "create user sam identified by \"‹hunter22›\"",
        "curl  -u sam:‹hunter22› https://acme.test",
        "CREATE USER sam IDENTIFIED BY '‹hunter22›'",
        "CREATE ROLE sam WITH LOGIN PASSWORD '‹hunter22›';",
        "tu contraseña temporal es: ‹hunter22›",
        "machine acme.test login sam password ‹hunter22›",
        "login: sam / ‹hunter22›",
        "https://hooks.slack.com/services/‹T0000/B0000/a1B2c3D4e5F6g7H8›",
    ];
    assert_redacts(credentials, &cases);
    assert_redacts(output, &cases);
}

#[test]
fn an_agents_own_words_stay_as_written() {
    assert_redacts(
        credentials,
        &[
            "Fixed the password reset flow; the token is refreshed hourly",
            "password: must have 12 characters",
            "The password is hashed with argon2id",
            "the password is argon2-hashed",
            "API_KEY=$STRIPE_KEY and token: ${{ secrets.TOKEN }}",
            "let password = read_password()?;",
            "verification code 482913 was accepted",
            "bump task-runner-configuration-2024 and risk-assessment-framework",
            "The deploy token is in 1Password",
            "curl -X DELETE https://admin-ui.example.com:8443/users/all",
            "docker run --name mysql -p3306:3306 mysql && find /var/lib/mysql -name x -print",
            "Each row is identified by user_id and a date",
            "ssh://git@example.com:22/app and postgres://app:${PASS}@db/app",
        ],
    );
}

#[test]
fn output_loses_one_time_codes() {
    assert_redacts(
        output,
        &[
            "Your verification code is ‹482913›. It expires in 10 minutes.",
            "‹482913› is your Acme code",
            "‹G-482913› is your Google verification code.",
            "Use ‹4829› to verify your phone",
            "Enter the following code to finish signing in:\r\n\r\n  ‹482 913›\r\n\r\n© 2026 Acme",
            "Confirmation code: ‹QX7-P2M›",
            "Your login code:\n‹K7PQ2X›",
            "Your PIN is ‹4821›",
            "OTP:‹482913›",
            "OTP for order 1234567 is ‹482913›",
            "The verification code for your account is ‹482913›",
            "Security code for your payment of $1250.00 on 2026-03-04: ‹482913›",
            "Backup codes: ‹4829-1377›, ‹9921-0456›",
            "Your login code is ‹maple-tiger-orbit›",
            "‹482913› Never share it with anyone",
            "인증번호 ‹482913›",
            "Tu código de verificación es ‹482913›",
            "Ihr Bestätigungscode lautet ‹482913›",
            "您的验证码是‹482913›，请勿泄露",
            r#"{"otp":"‹482913›"}"#,
            "<p>Your security code</p><b style=\"color:#333333\">‹482913›</b>",
        ],
    );
}

#[test]
fn output_loses_passwords_and_sign_in_links() {
    assert_redacts(
        output,
        &[
            "Temporary password: ‹sunshine›\nUser: sam",
            "Your new password is ‹sunshine›.",
            "Your password has been reset to ‹Xy7!kq›",
            "Password:\n‹blue-Falcon9›",
            "Go to https://acme.test/‹reset-password?token=abc123›.",
            "https://acme.test/‹auth/magic/9f8e7d6c5b4a›",
            "https://acme.test/‹verify/123e4567-e89b-12d3-a456-426614174000›",
            "Click here to sign in: https://click.acme.test/‹ls/u001Xk29fjLq0›",
            "<a href=\"https://acme.test/‹cb?a=1&amp;oobCode=Zx81kQp0Lm22s›\">Go</a>",
        ],
    );
}

#[test]
fn output_loses_secrets_whose_label_stands_apart() {
    assert_redacts(
        output,
        &[
            r#"[{"name": "DB_PASSWORD", "value": "‹hunter22›"}, {"name": "REGION", "value": "eu-west-1"}]"#,
            "<user>sam</user><password>‹hunter22›</password>",
            "Exported users, 2 rows\nuser,password\nsam,‹hunter22›\nkim,‹Tr0ub4dor›",
            "| Issue key | Title |\n| SHOP-1234 | Cart |",
            &format!("Here is the new API key, as promised:\n\n‹{}›\n", filler(32)),
        ],
    );
}

#[test]
fn output_keeps_what_only_looks_secret() {
    assert_redacts(
        output,
        &[
            "commit 3f786850e387550fdab836ed7e6dc881de23001b fixes the login code",
            "id: 123e4567-e89b-12d3-a456-426614174000",
            "Order 48291377 shipped on 2026-03-04 for $1,250.00, zip code 94107",
            "Your order number is 482913. Promo code SAVE2026 applies.",
            "error code: 500123, exit code 1001, code: 4040",
            "Your booking confirmation code is QX7P2M",
            "Fix the 2FA bug from 3f78685, see issue 48291 of March 4, 2026",
            "nextPageToken: 09f8e7d6c5b4a3921 and max_tokens: 4096",
            "Your password is incorrect. Your password was changed.",
            "https://github.com/acme/auth/commit/3f786850e387550fdab836ed7e6dc881de23001b",
            "https://acme.test/login and https://docs.acme.test/d/1A2b3C4d5E6f7G8h/edit?page_token=1A2b3C4d5E6f7G8h",
            "password:\nusername: sam",
            "Users sign in with password authentication.",
            "Fill in the login and password fields.",
            "const {\n  user, password,\n  host, database,\n} = config;",
            "Sign in with password and/or SSO",
            "| Field | Type |\n|---|---|\n| password | string |\n| username | string |",
            "Pull the source code 20260304 build",
        ],
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(4), ..Default::default() })]

    #[test]
    fn no_surroundings_hide_a_token(
        lead in r#"(password|token|code|otp|to verify|https://a/|[:= "'\\\n]|[0-9]{1,7}|é|码|.){0,12}"#,
        tail in r#"(password|token|code|otp|to verify|https://a/|[:= "'\\\n]|[0-9]{1,7}|é|码|.){0,12}"#,
    ) {
        let secret = "0f".repeat(32);
        let text = format!("{lead}dench_{secret}{tail}");
        prop_assert!(!output(&text).contains(&secret));
        prop_assert!(!credentials(&text).contains(&secret));
    }
}
