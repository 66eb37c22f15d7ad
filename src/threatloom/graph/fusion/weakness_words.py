"""The classes of flaw that CNVD names in Chinese, with the CWEs and English words that tell the same of a CVE."""

import re

# Name, Chinese words, English words, CWE numbers.
_CLASSES = (
    ("cross-site scripting", "跨站脚本|XSS", "site scripting|xss", "79 80"),
    ("SQL injection", "SQL ?注入", "sql injection|sqli", "89"),
    ("request forgery", "跨站请求伪造|CSRF", "site request forgery|csrf", "352"),
    ("server-side request forgery", "服务器?端请求伪造|SSRF", "side request forgery|ssrf", "918"),
    ("command injection", "命令注入|命令执行", "command injection|command execution|arbitrary commands", "77 78 88"),
    ("path traversal", "[径录]遍历|[径录]穿越|文件读取|文件下载", "traversal|arbitrary file read", "22 23 35 36"),
    ("file upload", "文件上传", "upload", "434"),
    ("file deletion", "文件删除", "file deletion|delete arbitrary|delete any", ""),
    (
        "overflow",
        "[区堆栈]溢出|越界写|缓冲区错误|内存[破损]坏",
        "overflow|bounds write|corruption",
        "119 120 121 122 787",
    ),
    ("out-of-bounds read", "越界读|越界访问", "bounds read|over-read", "125 126"),
    ("use after free", "释放后|内存错误引用|双重释放", "after.free|double.free", "415 416"),
    ("null pointer", "空指针", "null pointer", "476"),
    ("integer overflow", "整数[溢下上]|数字错误|除[以]?零", "integer (?:over|under)flow|by.zero", "190 191 369"),
    ("XML entities", "外部实体|XXE", "external entit|xxe", "611"),
    ("deserialisation", "反序列化", "deserializ", "502"),
    ("redirection", "重定向", "redirect", "601"),
    ("hard-coded secret", "硬编码", "hard.?coded", "321 798"),
    ("race", "竞争条件", "race condition", "362 367"),
    ("type confusion", "类型混淆", "type confusion", "843"),
    ("denial of service", "拒绝服务", "denial.of.service|crash", "400 770 835"),
    ("disclosure", "信息泄[露漏]", "disclos|sensitive|leak|exposure", "200 209 532"),
    ("privilege escalation", "[限权]提升|提权", "escalat|elevat", "269"),
    ("code execution", "代码执行|代码注入", "code execution|arbitrary code|code injection", "94"),
    ("access control", "访问控制|授权|身份验证[绕错]|认证绕", "access control|authoriz|bypass", "284 287 306 862 863"),
    ("spoofing", "欺骗", "spoof", "290"),
)
_IN_CHINESE = [(name, re.compile(chinese)) for name, chinese, _, _ in _CLASSES]
_IN_ENGLISH = {
    name: (re.compile(english), {f"CWE-{number}" for number in numbers.split()})
    for name, _, english, numbers in _CLASSES
}


def classes_named(chinese: str) -> list[str]:
    return [name for name, pattern in _IN_CHINESE if pattern.search(chinese)]


def is_of_class(name: str, lower_case_text: str, weaknesses: set[str]) -> bool:
    pattern, cwes = _IN_ENGLISH[name]
    return not cwes.isdisjoint(weaknesses) or pattern.search(lower_case_text) is not None
