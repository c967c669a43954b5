"""PHP for the programs that need it, with no way to call out or send mail."""

from pathlib import Path

PACKAGES = ["php-cli", "php-fpm", "php-apcu", "php-gd", "php-intl", "php-mbstring", "php-xml"]
CLOSED = {
    "allow_url_fopen": 0,
    "disable_functions": "curl_exec,curl_multi_exec,fsockopen,pfsockopen,stream_socket_client,mail",
}


def _flags(settings):
    return [word for name, value in settings.items() for word in ("-d", f"{name}={value}")]


def run(app, *argv, settings=(), **options):
    """Run a script to its end."""
    return app.run("php", *_flags(CLOSED | dict(settings)), *argv, **options)


def serve(app, settings=(), **environment):
    """Start php-fpm, and return the nginx location that hands scripts to it."""
    socket, config, sessions = (app.home / name for name in ("php.sock", "php.conf", "sessions"))
    sessions.mkdir(exist_ok=True)
    lines = ["[global]", f"error_log = {app.home}/php-fpm.log", "daemonize = no"]
    lines += ["[www]", f"listen = {socket}", "pm = static", "pm.max_children = 3"]
    lines += [f"env[{name}] = {value}" for name, value in environment.items()]
    config.write_text("\n".join(lines) + "\n")
    settings = {
        **CLOSED,
        "opcache.validate_timestamps": 0,
        "apc.shm_size": "128M",
        "session.save_path": sessions,
        "error_log": app.home / "php.log",
        **dict(settings),
    }
    fpm = max(Path("/usr/sbin").glob("php-fpm*"))
    app.spawn(fpm, "--allow-to-run-as-root", "-y", config, *_flags(settings), address=socket)
    return rf"""location ~ \.php(/|$) {{
        include /etc/nginx/fastcgi.conf; fastcgi_split_path_info ^(.+?\.php)(/.*)$;
        fastcgi_param PATH_INFO $fastcgi_path_info; fastcgi_param HTTP_HOST $http_host;
        fastcgi_buffer_size 32k; fastcgi_buffers 32 32k; fastcgi_pass unix:{socket}; }}"""
